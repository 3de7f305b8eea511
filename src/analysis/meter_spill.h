#pragma once

#include "analysis/power_signal.h"

namespace gpuscope {

/// A slow meter blurs the ends of a run into the readings just outside it. This gathers what those show above
/// the level one reading further out.
class MeterSpill {
 public:
  void add_start(const PowerSignal& power, Nanos start);
  /// Takes one slice of the time after the run's `end`.
  void add_after(const PowerSignal& power, Nanos end, Nanos from, Nanos to);
  double joules() const;

 private:
  Mean before_, level_before_;
  Mean after_, level_after_;
};

}  // namespace gpuscope
