#pragma once

#include "analysis/lanes.h"
#include "analysis/timeline.h"

namespace gpuscope::html {

/// One HTML file that needs nothing else.
std::string report(const Summary& summary, const Analyzer& analyzer, const Timeline& timeline,
                   const Lanes& lanes);

}  // namespace gpuscope::html
