#pragma once

#include "sources/source.h"

namespace gpuscope {

struct Witness {
  /// NAME=VALUE entries that make the CUDA driver and NVTX load our library into the command.
  std::vector<std::string> environment;
  /// Gives the Evidence, and with `kernels` the Names, Ranges and Operations, that it reports. Null if
  /// the witness is withheld.
  std::unique_ptr<Source> source;
};

/// Opens the run's private channel. `facts` gets `witness_offered`, or `witness_withheld` and why.
Witness offer_witness(const std::vector<Device>& devices, bool kernels, Batch& facts);

}  // namespace gpuscope
