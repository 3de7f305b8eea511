#pragma once

// What decides a Jetson's clocks: the power mode, the governor's range, and on a TK1 the DVFS tables.

#include <map>

#include "sources/jetson/layout.h"

namespace gpuscope {

struct ClockState {
  Maybe top_mhz;  ///< The GPU's fastest step.
  Maybe floor_mhz;
  Maybe ceiling_mhz;
  std::map<std::string, std::string> facts;  ///< For `info` Notes.
  std::map<std::string, double> millivolts;  ///< By DVFS rail.
};

ClockState read_clock_state(const Layout& layout);

}  // namespace gpuscope
