#pragma once

#include "analysis/power_signal.h"
#include "analysis/trace/slots.h"

namespace gpuscope {

/// What a slow power sensor would read for each slot, if that slot's operations drew one watt at the fastest
/// clock, and all else none.
class SensorFilter {
 public:
  /// The readings for a load up to `time`, which must not go back. The sensor's lag is the caller's to undo.
  const std::vector<double>& at(Nanos time, const SensorResponse& sensor, const Timeline& timeline,
                                const Slots& slots);
  /// Takes the operations of `slot` for those of slot 0.
  void release(int slot);

 private:
  std::vector<double> readings_;
  Nanos time_ = -kNever;
};

}  // namespace gpuscope
