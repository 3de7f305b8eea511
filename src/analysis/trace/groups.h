#pragma once

#include "analysis/trace/activity_fit.h"

namespace gpuscope {

/// Activity that is less sure than this is not given.
constexpr double kWidestActivityError = 0.1;

/// Kernels whose activity is known together. One that is known by itself is a group of one.
struct Group {
  std::vector<size_t> members;
  ActivityEstimate estimate;
};

/// Groups `kernels`, which are longest first. Those that no small group resolves are left out.
std::vector<Group> resolve_groups(std::span<const CellIds> kernels, const ActivityFit::Result& activity);

}  // namespace gpuscope
