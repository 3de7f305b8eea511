#pragma once

// A power reading is the open-context level plus each operation's own watts, as the sensor smooths them.
// Regression on the trace finds those watts; docs/energy.md has the method.

#include "analysis/trace/activity_fit.h"
#include "analysis/trace/ring_fit.h"
#include "analysis/trace/sensor_filter.h"

namespace gpuscope {

/// The regression's variables. Those of the slots, which hold watts above the level, follow `first_slot`.
namespace power_variable {
enum : int {
  open_level,  ///< At kReferenceCelsius.
  profiled_level,
  watts_per_c,
  ring_lag,
  first_ring_shape,
  no_shape = first_ring_shape + ring_shape::count,  ///< Takes over from shapes whose kernel has lost them.
  full_grid,  ///< Watts of a kernel that fills the GPU, where there are no counters.
  any_unit,   ///< Watts of a typical unit in full use.
  first_unit,
  first_slot = first_unit + kCount<Share>,
};
}  // namespace power_variable

constexpr double kReferenceCelsius = 50;

/// Sums the power readings of one device against what ran.
class PowerFit {
 public:
  PowerFit();

  void add(std::span<const PowerPoint> points, const PowerSignal& signal);
  /// Follows the timeline, which has just added `pieces`.
  void advance(const Timeline& timeline, size_t pieces, const Cells& cells);
  /// Takes in the readings that wait for their block to fill.
  void flush(const Timeline& timeline);
  /// The time before which the timeline is no longer needed.
  Nanos needs_from(Nanos reached) const;

  const Regression& regression() const { return regression_; }
  std::optional<Sensor> sensor() const { return sensor_; }
  const Slots& slots() const { return slots_; }
  /// Time in which the measured processes worked, but the trace shows nothing.
  double untraced_s() const { return untraced_s_; }

 private:
  bool explained(const PowerPoint& point, const Timeline& timeline);
  Terms level_at(const PowerPoint& point, const Timeline& timeline) const;
  void observe_slow(const PowerPoint& point, const Timeline& timeline);

  Slots slots_;
  Slots uneven_;
  std::optional<Sensor> sensor_;
  SensorResponse response_;
  SensorFilter filter_;
  Nanos ring_period_ = 0;
  RingFit ring_;
  std::deque<PowerPoint> waiting_;
  std::vector<PowerPoint> block_;
  Regression regression_;
  Nanos last_reading_ = kNever;
  double untraced_s_ = 0;
};

}  // namespace gpuscope
