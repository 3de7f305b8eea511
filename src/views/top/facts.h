#pragma once

// A device's latest figures as short texts.

#include "analysis/live.h"
#include "views/top/canvas.h"

namespace gpuscope::top {

struct Fact {
  std::string text;
  Ink ink = Ink::plain;
};

/// "699/700 W", or without the limit where there is none.
std::string power_text(const DeviceSummary& device);
/// Why it is throttled, its clock, temperature and memory, as far as they are known.
std::vector<Fact> state_facts(const DeviceSummary& gpu, bool with_power, bool unicode, bool wide);
/// Watts, MHz, degrees, GiB and what limits the clock, without their units.
std::array<std::string, 5> table_cells(const DeviceSummary& gpu);
/// Why a GPU has given nothing at all of late; empty if it has given something.
std::string why_silent(const DeviceSummary& gpu);
/// Lines for whatever else its source gave: a Jetson's CPU cores and memory controller, PCIe traffic.
std::vector<std::string> gauge_lines(const DeviceSummary& gpu, int width);

}  // namespace gpuscope::top
