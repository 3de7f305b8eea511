#pragma once

// The tables of the HTML report. Each is empty if it has nothing to show.

#include "analysis/summary.h"
#include "views/html/markup.h"

namespace gpuscope::html {

/// One GPU's activity bars beside its energy parts.
Markup device_figures(const DeviceSummary& device);
/// A row for each GPU.
Markup gpu_table(const std::vector<DeviceSummary>& gpus);
Markup domain_table(const std::vector<DeviceSummary>& domains);
/// Kernels or ranges.
Markup work_table(const std::string& id, const std::vector<WorkSummary>& all);

}  // namespace gpuscope::html
