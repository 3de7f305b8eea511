#pragma once

// The ring's sensor does not average. It takes a point sample on a clock of its own, and filters those.
// Unless that clock is known, kernels shorter than a few of its ticks show as noise.

#include "analysis/power_signal.h"
#include "analysis/trace/slots.h"

namespace gpuscope {

/// The sensor samples at `origin`, and every `period_ns` before and after.
struct SensorClock {
  Nanos origin = 0;
  double period_ns = 0;
};

/// Finds the clock anew in each block of readings, since it drifts.
class ClockFinder {
 public:
  /// Empty unless one clock explains the readings clearly better than any other, and than none.
  std::optional<SensorClock> find(std::span<const PowerPoint> readings, const SensorResponse& sensor,
                                  const Timeline& timeline, const Slots& slots);

 private:
  Maybe last_hz_;
  int misses_ = 0;
};

}  // namespace gpuscope
