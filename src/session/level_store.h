#pragma once

// Idle and open-context levels of this machine's devices, kept between runs in
// $XDG_STATE_HOME/gpuscope (by default ~/.local/state/gpuscope), one file for each UUID.

#include "analysis/summary.h"
#include "util/error.h"

namespace gpuscope {

std::vector<StoredLevel> recall_levels(const Device& device);

/// Stores the levels that `device` observed, under the name `source`, and keeps the others.
/// Returns the file's path.
Result<std::string> remember_levels(const DeviceSummary& device, const std::string& source);

}  // namespace gpuscope
