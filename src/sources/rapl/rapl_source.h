#pragma once

#include "sources/source.h"

namespace gpuscope {

/// The energy counters of the host's CPU packages and memory. Null if none can be read, or if a device in
/// `facts` already covers the CPU.
std::unique_ptr<Source> open_rapl(const std::string& root, Batch& facts);

}  // namespace gpuscope
