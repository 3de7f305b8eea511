#pragma once

#include "analysis/compare/comparison.h"

namespace gpuscope {

/// One HTML file that needs nothing else: the table, time against energy, and each against the parameters.
std::string comparison_html(const Comparison& comparison);

}  // namespace gpuscope
