#pragma once

#include <span>

#include "analysis/summary.h"

namespace gpuscope {

// Energy adds up, and so do its errors. Activity is a time-weighted mean.

/// Several devices over the same time, as one.
DeviceSummary side_by_side(std::span<const DeviceSummary> devices);

/// One device over times that do not overlap, earliest first.
DeviceSummary end_to_end(std::span<const DeviceSummary> pieces);

}  // namespace gpuscope
