#pragma once

#include "analysis/verdict/case.h"

namespace gpuscope {

/// The "yes, but" findings, for a case whose summary has a verdict of "yes".
std::vector<Finding> reservations(const Case& c);

}  // namespace gpuscope
