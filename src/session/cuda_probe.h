#pragma once

#include "samples/batch.h"

namespace gpuscope {

/// The hidden command that calls cuInit and prints the result.
constexpr const char* kProbeCommand = "probe-cuda";

/// Runs that command in a process of its own, since cuInit can hang or crash, and gives its result as
/// Evidence. Gives none if libcuda does not load, or `patience` runs out. Only the gpuscope program can call
/// this.
void probe_cuda(Nanos patience, Batch& batch);

}  // namespace gpuscope
