#pragma once

#include "views/top/canvas.h"
#include "views/top/controls.h"

namespace gpuscope::top {

/// Draws one whole frame of the live view. `status` says where the figures come from: "replay of FILE".
void draw_screen(Canvas& canvas, const LiveState& state, Controls& controls, const std::string& status);

}  // namespace gpuscope::top
