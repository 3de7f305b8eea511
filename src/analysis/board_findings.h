#pragma once

#include "analysis/summary.h"

namespace gpuscope {

/// Findings about Jetsons and meters: frequency scaling, the memory controller, and slow power sensors.
void add_board_findings(const Summary& summary, std::vector<Finding>& findings);

}  // namespace gpuscope
