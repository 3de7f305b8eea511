#include "analysis/history.h"

#include <algorithm>

namespace gpuscope {
namespace {

constexpr int64_t kColumns = 500;  // Wider than terminals are.

}  // namespace

void History::add(const Tally& slice) {
  if (origin_ == kNever) origin_ = slice.start;
  end_ = slice.end;
  const PhaseTally whole = slice.whole();
  const Activity activity = mean_activity(whole.activity);
  for (const Share share : every<Share>()) keep_peak(ever_.activity[share], activity[share]);
  keep_peak(ever_.watts, whole.power.value());

  for (size_t zoom = 0; zoom < levels_.size(); ++zoom) {
    Level& level = levels_[zoom];
    const Nanos length = interval_ * kZoomSteps[zoom];
    // A log's slice can span many columns; a short one goes whole to the column that holds its middle.
    const Nanos inset = std::min(length, slice.end - slice.start) / 2;
    const int64_t last = (slice.end - inset - origin_) / length;
    const int64_t first = std::max((slice.start + inset - origin_) / length, last - kColumns + 1);
    level.columns.resize(level.columns.size() + std::clamp<int64_t>(last - level.newest, 0, kColumns));
    level.newest = std::max(level.newest, last);
    while (level.columns.size() > kColumns) level.columns.pop_front();
    for (int64_t index = first; index <= last; ++index) {
      Column& column = level.columns.end()[index - level.newest - 1];
      for (const Share share : every<Share>()) column.activity[share] += whole.activity[share];
      column.power += whole.power;
    }
  }
}

std::vector<HistoryPoint> History::recent(size_t zoom, size_t count) const {
  const auto& [columns, newest] = levels_.at(zoom);
  // A column that has hardly begun would flicker.
  const bool sliver =
      columns.size() > 1 && end_ - origin_ - newest * interval_ * kZoomSteps[zoom] < interval_ / 2;
  count = std::min(count, columns.size() - sliver);
  std::vector<HistoryPoint> points;
  points.reserve(count);
  for (auto it = columns.end() - sliver - count; it != columns.end() - sliver; ++it) {
    points.push_back({mean_activity(it->activity), it->power.value()});
  }
  return points;
}

}  // namespace gpuscope
