#pragma once

#include "analysis/job.h"

namespace gpuscope {

/// Reads the recordings of a job's ranks, counting each moment of each board once. `from` and `to` are
/// counted from the start of the first rank. Throws Error.
Job merge_recordings(const std::vector<std::string>& paths, Nanos from = 0, Nanos to = kNever);

}  // namespace gpuscope
