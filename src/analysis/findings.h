#pragma once

#include "analysis/summary.h"

namespace gpuscope {

/// What the figures mean, in plain words. Findings about the program rest on its own activity only.
std::vector<Finding> find(const Summary& summary);

}  // namespace gpuscope
