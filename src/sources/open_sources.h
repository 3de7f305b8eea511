#pragma once

#include "sources/source.h"

namespace gpuscope {

struct SourceOptions {
  bool gpm = true;
  /// Read only what one sample gives, and nothing dear.
  bool quick = false;
  /// Sample hardware counters at this period.
  std::optional<Nanos> counter_period;
};

/// Opens every source that this machine has. `facts` gets their Devices, and Notes on what is missing.
Sources open_sources(const SourceOptions& options, Batch& facts);

}  // namespace gpuscope
