#pragma once

#include <functional>
#include <map>

#include "analysis/activity_signal.h"
#include "analysis/counter_check.h"
#include "analysis/levels.h"
#include "analysis/occupants.h"
#include "samples/batch.h"

namespace gpuscope {

/// Turns one device's readings into tallies, one short slice of time after another.
class DeviceFold {
 public:
  DeviceFold(const Device& device, const Session& session);

  /// Takes this device's readings. Returns the new power readings, with their stamps corrected.
  std::vector<PowerPoint> add(const Batch& batch);
  /// Tallies the slice that follows the last one, and learns levels from it.
  Tally settle(Nanos start, Nanos end, bool before_start);
  /// Tallies any interval whose readings are still held.
  Tally tally(Nanos start, Nanos end) const;
  /// Corrects the energy of a tally whose ends are where the load changed, which plain slices blur.
  void sharpen(Tally& tally) const;
  void forget_before(Nanos time);

  const Device& device() const { return device_; }
  const PowerSignal& power() const { return power_; }
  const ActivitySignal& activity() const { return activity_; }
  const Occupants& occupants() const { return occupants_; }
  const CounterCheck& counter() const { return counter_; }
  Levels levels() const { return levels_.levels(); }
  Estimate gain() const { return counter_.gain(power_.response().gain_error); }

 private:
  void add_counter(const EnergyReading& reading, std::vector<PowerReading>& power);
  std::optional<bool> shows_work(Nanos start, Nanos end) const;
  Phase phase_of(const Presence& presence, Nanos start, Nanos end) const;
  void learn_history(Nanos first_poll);
  void learn(const Tally& slice, bool before_start);

  Device device_;
  bool has_start_;  // Whether the session has a "before the run".
  PowerSignal power_;
  CounterCheck counter_;
  ActivitySignal activity_;
  Occupants occupants_;
  LevelTracker levels_;
  std::optional<EnergyReading> last_counter_;
  Mean held_back_;
  bool polled_ = false;
  Nanos last_raised_ = -kNever;
  Nanos last_occupied_ = -kNever;
};

}  // namespace gpuscope
