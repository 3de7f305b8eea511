#pragma once

#include <deque>
#include <optional>

#include "analysis/power_signal.h"

namespace gpuscope {

/// Compares a device's energy counter with its integrated power. The counter has no blind spot, but is
/// up to 100 ms stale; the readings have the shape. Together they give one correcting factor.
class CounterCheck {
 public:
  void add(const EnergyReading& reading);
  /// Compares up to `time`, which `power` must have reached.
  void settle(const PowerSignal& power, Nanos time);

  /// What to multiply integrated power by. `prior_error` is its error if there is no counter.
  Estimate gain(double prior_error) const;
  /// Counter over integrated power, if they differ by more than timing explains.
  Maybe disagreement() const;
  bool used() const { return integrated_j_ > 0 && !disagreement(); }
  int64_t resets() const { return resets_; }

 private:
  double ratio_error() const;

  std::deque<EnergyReading> pending_;
  std::optional<EnergyReading> last_;
  Nanos integrated_to_ = kNever;
  Mean since_last_;
  double counted_j_ = 0;
  double integrated_j_ = 0;
  double closed_variance_ = 0;  // From the ends of earlier unbroken stretches, and this one's start.
  double open_variance_ = 0;    // From this stretch's end.
  int64_t resets_ = 0;
};

}  // namespace gpuscope
