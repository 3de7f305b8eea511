#pragma once

#include "analysis/power_signal.h"
#include "analysis/trace/slots.h"

namespace gpuscope {

/// What is fitted about the ring besides watts: how this board's regulators ring after a step, and how
/// unevenly the longest-running kernels draw during a launch.
namespace ring_shape {
constexpr int kBumps = 13;
constexpr int kUneven = 12;
/// The bumps come first: each is in the response to a step, as a part of it.
enum : int {
  first_tilt = kBumps,                ///< A launch's rise from start to end, as a part of its watts.
  first_tail = first_tilt + kUneven,  ///< Milliseconds of its watts that a launch draws just at its end.
  count = first_tail + kUneven,
};

/// How much of it to expect, as one standard deviation.
double deviation(int shape);
}  // namespace ring_shape

/// A block of the ring's readings, and what explains them.
struct RingEvidence {
  std::span<const PowerPoint> readings;
  SensorResponse response;
  Nanos period = 0;  ///< Between readings; zero if unknown.
  const Timeline& timeline;
  const Slots& slots;
  const Slots& uneven;  ///< The cells that have a tilt and a tail.
};

/// Which of a regression's variables the ring's readings speak of.
struct RingVariables {
  int lag = 0;  ///< In milliseconds more than the usual. The levels' variables come before it.
  int first_shape = 0;
  int first_slot = 0;
};

/// Turns blocks of the ring's readings into observations, with the timing of each block fitted and taken out.
class RingFit {
 public:
  /// `levels` has, for each reading, the terms for what the board draws with nothing running.
  void observe(const RingEvidence& evidence, std::span<const Terms> levels, const RingVariables& variables,
               Regression& regression);

 private:
  Maybe last_hz_;
  int misses_ = 0;
};

}  // namespace gpuscope
