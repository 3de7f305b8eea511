#pragma once

#include "sources/meter/meter_source.h"
#include "sources/procfs/process_tree.h"
#include "sources/source.h"

namespace gpuscope {

struct SourceOptions {
  bool gpm = true;
  /// Read only what one sample gives, and nothing dear.
  bool quick = false;
  /// Sample hardware counters at this period.
  std::optional<Nanos> counter_period;
  /// Sample every math pipe, even where GPM gives the rarer ones far more cheaply.
  bool every_pipe = false;
  /// Put before paths under /sys, /proc, /etc and /var that describe the machine. Empty for this one.
  std::string root;
  /// The measured processes, for sources that can only see a GPU's users from their side.
  std::shared_ptr<ProcessTree> tree;
  MeterOptions meter;
};

/// Opens every source that this machine has. `facts` gets their Devices, and Notes on what is missing.
Sources open_sources(const SourceOptions& options, Batch& facts);

}  // namespace gpuscope
