#pragma once

// The blocks that the text summary and the snapshot are made of. Each is whole lines, or empty.

#include "analysis/summary.h"
#include "views/units.h"

namespace gpuscope {

/// "GPU 0, H100 80GB HBM3"
std::string device_title(const Device& device);
/// Bars for `activity`, which is one of the device's, and why any are missing.
std::string activity_text(const DeviceSummary& device, const Activity& activity, const TextStyle& style);
/// `of_program`: some processes were measured, so there is a "yours".
std::string energy_text(const DeviceSummary& device, bool of_program, const TextStyle& style);
/// A Jetson's clocks, loads and power mode.
std::string board_text(const DeviceSummary& device, const TextStyle& style);
std::string domains_text(const std::vector<DeviceSummary>& domains, const TextStyle& style);
/// What was not measured or was lost, and other facts about the whole measurement.
std::string notes_text(const Summary& summary, const TextStyle& style);

}  // namespace gpuscope
