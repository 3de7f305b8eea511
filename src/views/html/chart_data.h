#pragma once

#include "analysis/lanes.h"
#include "analysis/timeline.h"

namespace gpuscope::html {

/// The JSON that timeline.js draws: charts for each of the summary's devices and domains, and the lanes.
std::string chart_data(const Summary& summary, const Analyzer& analyzer, const Timeline& timeline,
                       const Lanes& lanes);

}  // namespace gpuscope::html
