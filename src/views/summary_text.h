#pragma once

#include "analysis/summary.h"
#include "views/units.h"

namespace gpuscope {

/// The summary that `run`, `attach` and `report` print.
std::string summary_text(const Summary& summary, const TextStyle& style);

}  // namespace gpuscope
