#pragma once

#include "analysis/trace/ring_block.h"

namespace gpuscope {

/// H100s tick at 1219 to 1239 Hz.
constexpr double kUsualTickHz = 1230;
/// tick_rates() takes a block with at most this many columns.
constexpr int kTickGroups = 8;

/// The few rates, in Hz, at which the sensor's ticks would explain a block best: near `last_hz` if that is
/// known. Empty if none explains it better than no ticks.
std::vector<double> tick_rates(const RingBlock& block, Maybe last_hz);

}  // namespace gpuscope
