#pragma once

#include "sources/procfs/process_tree.h"
#include "sources/source.h"

namespace gpuscope {

/// Adds a source for the Jetson under `root`, if that is one. `sources` and `facts` hold what NVML found:
/// its view of the integrated GPU, or its failure to start, is replaced. `tree` may be null.
void open_jetson(const std::string& root, const std::shared_ptr<ProcessTree>& tree, Sources& sources,
                 Batch& facts);

}  // namespace gpuscope
