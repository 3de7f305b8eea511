#pragma once

#include "analysis/summary.h"
#include "views/units.h"

namespace gpuscope {

/// The tables of the longest kernels and ranges, each after an empty line. Empty if there are none.
std::string work_text(const Summary& summary, const TextStyle& style);

}  // namespace gpuscope
