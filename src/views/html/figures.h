#pragma once

// The tables of the HTML report. Each is empty if it has nothing to show.

#include "analysis/summary.h"
#include "views/html/markup.h"

namespace gpuscope::html {

/// Without a measured program nobody is "other", and on an integrated GPU work includes the CPU's.
Description describe_part(Part part, const Device& device, const Session& session);

/// One GPU's activity bars beside its energy parts.
Markup device_figures(const DeviceSummary& device, const Session& session);
/// A row for each GPU.
Markup gpu_table(const std::vector<DeviceSummary>& gpus);
Markup domain_table(const std::vector<DeviceSummary>& domains);
/// Kernels or ranges.
Markup work_table(const std::string& id, const std::vector<WorkSummary>& all);

}  // namespace gpuscope::html
