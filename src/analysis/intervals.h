#pragma once

#include <functional>
#include <map>

#include "analysis/tally.h"

namespace gpuscope {

/// Sums each device's slices into intervals of one length, counted from its first slice.
class Intervals {
 public:
  using Sink = std::function<void(int device, const Tally& interval)>;

  explicit Intervals(Nanos length) : length_(length) {}

  /// For AnalysisOptions::on_slice.
  void add(int device, const Tally& slice);
  /// Gives the finished intervals in time order, and with `all` the unfinished last ones too.
  void drain(const Sink& sink, bool all = false);

 private:
  Nanos length_;
  Nanos origin_ = kNever;
  std::map<std::pair<int64_t, int>, Tally> open_;  // By interval, then device.
};

}  // namespace gpuscope
