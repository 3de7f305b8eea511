#include "analysis/trace/groups.h"

namespace gpuscope {
namespace {

constexpr size_t kLargestGroup = 4;
constexpr size_t kMostCandidates = 128;
constexpr double kInseparable = -0.2;

/// Grows a group from the first candidate by those that it is most confused with, and takes them if that
/// resolves it.
std::optional<Group> take_group(std::vector<size_t>& candidates, std::span<const CellIds> kernels,
                                const ActivityFit::Result& activity) {
  Group group{{candidates.front()}};
  candidates.erase(candidates.begin());
  std::vector<size_t> others = candidates;
  std::vector<CellId> cells(kernels[group.members[0]].begin(), kernels[group.members[0]].end());
  while (group.members.size() < kLargestGroup && !others.empty()) {
    std::vector<double> correlations;
    correlations.reserve(others.size());
    for (const size_t other : others) correlations.push_back(activity.correlation(cells, kernels[other]));
    const auto closest = std::ranges::min_element(correlations);
    if (*closest > kInseparable) break;
    const size_t joining = others[closest - correlations.begin()];
    std::erase(others, joining);
    group.members.push_back(joining);
    cells.insert(cells.end(), kernels[joining].begin(), kernels[joining].end());
    group.estimate = activity.of(cells);
    if (group.estimate.error > kWidestActivityError) continue;
    candidates = std::move(others);
    return group;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Group> resolve_groups(std::span<const CellIds> kernels, const ActivityFit::Result& activity) {
  std::vector<Group> groups;
  std::vector<size_t> candidates;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const ActivityEstimate estimate = activity.of(kernels[i]);
    if (estimate.error <= kWidestActivityError) {
      groups.push_back({{i}, estimate});
    } else if (estimate.error < ActivityEstimate{}.error && candidates.size() < kMostCandidates) {
      candidates.push_back(i);
    }
  }
  while (!candidates.empty()) {
    if (std::optional<Group> group = take_group(candidates, kernels, activity)) groups.push_back(*group);
  }
  return groups;
}

}  // namespace gpuscope
