#pragma once

#include <deque>
#include <vector>

#include "analysis/tally.h"

namespace gpuscope {

/// How many intervals one column of a live graph spans, at each zoom level.
constexpr std::array kZoomSteps{1, 2, 4, 12, 60, 240};

/// A device's means over one column of a graph. Time that no reading covered has none.
struct HistoryPoint {
  Activity activity;
  Maybe watts;
};

/// One device's recent past at every zoom level, in bounded memory.
class History {
 public:
  explicit History(Nanos interval) : interval_(interval) {}

  void add(const Tally& slice);
  /// The newest `count` columns at most, oldest first.
  std::vector<HistoryPoint> recent(size_t zoom, size_t count) const;
  /// Whether any slice had this figure.
  bool has(Share share) const { return ever_.activity[share].has_value(); }
  Maybe highest_watts() const { return ever_.watts; }

 private:
  struct Column {
    ActivitySums activity;
    Mean power;
  };
  struct Level {
    std::deque<Column> columns;
    int64_t newest = -1;
  };

  Nanos interval_;
  Nanos origin_ = kNever;
  Nanos end_ = 0;
  std::array<Level, kZoomSteps.size()> levels_;
  HistoryPoint ever_;
};

}  // namespace gpuscope
