#pragma once

#include <memory>

#include "sources/procfs/process_tree.h"
#include "sources/procfs/program_files.h"

namespace gpuscope {

/// Inspects the measured processes on a thread of its own: every few milliseconds at first, since a program
/// that fails to find the GPU is often short, and later within half a percent of a core.
class Inspector {
 public:
  /// `witness` is the entry of the environment that loads the witness, if it was offered.
  Inspector(std::shared_ptr<ProcessTree> tree, std::string witness);
  Inspector(const Inspector&) = delete;
  Inspector& operator=(const Inspector&) = delete;
  ~Inspector();

  /// Learns from a poll who else is on the GPU, and whether a kernel has run and left little to look for.
  void heed(const Batch& polled);
  /// Moves the Evidence found since the last call to `batch`.
  void take(Batch& batch);

  struct Findings {
    ProgramFiles files;
    Nanos cpu_time = 0;
  };
  /// Takes a last look, and stops. A process that is stuck in the kernel can block that; then this is empty.
  Findings stop();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gpuscope
