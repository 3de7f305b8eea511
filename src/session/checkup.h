#pragma once

#include "analysis/summary.h"
#include "sources/open_sources.h"

namespace gpuscope {

/// One thing that gpuscope, or a CUDA program, can or cannot do on this machine.
struct Capability {
  std::string id;  ///< Stable.
  int device = kNoDevice;
  Answer works = Answer::unknown;
  std::string detail;
  std::string fix;
  std::string cause;  ///< The verdict's id for the fault, if it would stop programs too.
};

struct Checkup {
  std::vector<Device> devices;
  std::vector<Capability> capabilities;
};

/// Tries each capability. It makes no context and samples counters only if `sources` asks for them, so it is
/// safe beside running jobs. Only the gpuscope program can call this.
Checkup check_machine(const SourceOptions& sources);

}  // namespace gpuscope
