#pragma once

#include "analysis/compare/comparison.h"

namespace gpuscope {

/// Which candidate was cheapest, why watts stayed the same, and what casts doubt on the figures.
std::vector<Finding> explain(const Comparison& comparison, const std::vector<Trials>& trials);

}  // namespace gpuscope
