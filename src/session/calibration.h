#pragma once

// Measures the levels that energy is split by, on purpose, and stores them. Only for the gpuscope program,
// which it starts again to hold a context.

#include <functional>

#include "analysis/summary.h"
#include "sources/open_sources.h"

namespace gpuscope {

/// The hidden command that opens a context on each GPU whose UUID follows. It prints "UUID" or
/// "UUID PROBLEM" for each, in order, and exits at the end of its input.
constexpr std::string_view kHoldContextCommand = "hold-context";

struct CalibrationOptions {
  SourceOptions sources;         ///< With a counter period, the profiled level is measured too.
  Nanos duration = 3 * kSecond;  ///< For each level, once it has settled.
  std::function<void(LevelKind kind)> on_step;
};

struct CalibratedDevice {
  Device device;
  Levels levels;        ///< Those that were measured.
  std::string path;     ///< Where they are stored; empty if they are not.
  std::string problem;  ///< Why the rest are missing.
};

/// Leaves alone any GPU that is in use. Throws Error if there is no device, or on an interrupt.
std::vector<CalibratedDevice> calibrate(const CalibrationOptions& options);

/// A calibration of about three seconds, on free GPUs that have no stored open-context level or, with
/// counters, no profiled one. Returns what it measured, in case that could not be stored. Call it before
/// opening a Monitor.
std::vector<StoredLevel> calibrate_if_needed(const SourceOptions& sources);

}  // namespace gpuscope
