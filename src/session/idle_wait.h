#pragma once

#include "analysis/analyzer.h"

namespace gpuscope {

/// Several of a Jetson sensor's averaging windows, and two readings of a slow meter.
constexpr Nanos kIdleWait = 2 * kSecond;

/// Whether a run should first watch the idle board. Unlike a card, a Jetson or a meter keeps no power
/// history, so without a known level that is the only way to tell work from idle.
bool wants_idle_wait(const Analyzer& analyzer);

}  // namespace gpuscope
