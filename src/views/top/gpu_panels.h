#pragma once

#include "views/top/canvas.h"
#include "views/top/controls.h"

namespace gpuscope::top {

/// Draws the chosen GPUs and the power domains in the most detailed form that fits. Returns the rows used.
int draw_devices(Canvas& canvas, const Box& box, const LiveState& state, const Controls& controls);

}  // namespace gpuscope::top
