#pragma once

#include "sources/source.h"

namespace gpuscope {

struct NvmlOptions {
  bool gpm = true;
  bool quick = false;
};

/// One source for each GPU. `facts` gets their Devices or, with no GPU to read, a "devices" Note and a
/// `driver_failed` Evidence. Gives up on a driver that does not answer.
Sources open_nvml(const NvmlOptions& options, Batch& facts);

}  // namespace gpuscope
