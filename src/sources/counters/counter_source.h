#pragma once

#include "sources/source.h"

namespace gpuscope {

/// The periods that hardware counters can be sampled at.
constexpr Nanos kShortestCounterPeriod = 100 * kMicrosecond;
constexpr Nanos kLongestCounterPeriod = 100 * kMillisecond;

/// Samples the hardware counters of the GPUs in `facts` from a helper process, and returns once samples
/// flow. Null if there is no GPU to sample; `facts` then has a "counters" Note that says why.
std::unique_ptr<Source> open_counters(Nanos period, bool every_pipe, Batch& facts);

}  // namespace gpuscope
