#pragma once

#include "analysis/analyzer.h"
#include "session/meter_join.h"

namespace gpuscope {

/// Feeds a whole recording to `analyzer`, and finishes it. `after_batch` gets each batch and how much
/// has been read, 0 to 1. Throws Error if the file is no recording.
void replay(const std::string& path, Analyzer& analyzer,
            const std::function<void(const Batch&, double progress)>& after_batch = {}, MeterJoin meter = {});

}  // namespace gpuscope
