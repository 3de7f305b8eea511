#pragma once

#include "analysis/trace/sensor_clock.h"

namespace gpuscope {

/// What a power sensor would read for each slot, if that slot's operations drew one watt at the fastest
/// clock, and all else none.
class SensorFilter {
 public:
  /// The readings for a load up to `time`, which must not go back. The sensor's lag is the caller's to undo.
  const std::vector<double>& at(Nanos time, const SensorResponse& sensor, const Timeline& timeline,
                                const Slots& slots);
  /// From now on the sensor samples on this clock; with none, it is taken to see every instant.
  void use(std::optional<SensorClock> clock) { clock_ = clock; }
  /// Takes the operations of `slot` for those of slot 0.
  void release(int slot);

 private:
  std::optional<SensorClock> clock_;
  std::vector<double> readings_;
  Nanos time_ = -kNever;
};

}  // namespace gpuscope
