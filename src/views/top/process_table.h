#pragma once

#include "views/top/canvas.h"
#include "views/top/controls.h"

namespace gpuscope::top {

void draw_processes(Canvas& canvas, const Box& box, const LiveState& state, Controls& controls);

}  // namespace gpuscope::top
