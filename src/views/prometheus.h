#pragma once

// The page that `serve` answers with; docs/fleet.md lists its metrics.

#include "analysis/running_totals.h"
#include "views/exposition.h"

namespace gpuscope {

/// With `dcgm_names`, device figures are also given as dcgm-exporter gives them.
std::string metrics_page(const RunningTotals& totals, const Session& session, bool dcgm_names);

}  // namespace gpuscope
