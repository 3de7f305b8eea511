#pragma once

#include "analysis/trace/power_fit.h"

namespace gpuscope {

/// What has been traced on one device, and fitted to its readings.
struct DeviceTrace {
  Maybe sm_count;
  Maybe max_clock_mhz;
  Cells cells;
  Timeline timeline;
  ActivityFit activity;
  PowerFit power;
  Mean small_grids;  ///< Over kernel time, 1 where there were fewer blocks than SMs.

  /// Only the part from `from` to `to` is reported.
  void add(const Operation& operation, Nanos from, Nanos to);
  /// Every operation before `time` has been added.
  void advance(Nanos time);
};

}  // namespace gpuscope
