#pragma once

#include <span>

#include "analysis/levels.h"
#include "analysis/tally.h"
#include "util/error.h"

namespace gpuscope {

/// Why consecutive slices of a device cannot show a level of this kind: something ran, or someone else held
/// the GPU. Empty if they can. A desktop's graphics contexts never go, so they are part of the idle board.
std::string disturbance(std::span<const Tally> slices, LevelKind kind, bool only_graphics);

/// The level that those slices show, unless their power is missing or still drifting.
Result<Level> steady_level(std::span<const Tally> slices, LevelKind kind);

}  // namespace gpuscope
