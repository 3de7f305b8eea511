#pragma once

#include <map>

#include "sources/nvml/gpu_link.h"

namespace gpuscope::nvml {

/// Lists the processes that hold a context on a GPU and, while it is shared, their time shares.
class ProcessReader {
 public:
  explicit ProcessReader(const GpuLink& gpu) : gpu_(gpu), listing_(gpu.device.id, "processes") {}

  /// Sets `state.listed`.
  void read(StateReading& state, Batch& batch);

 private:
  using Processes = std::map<int, ProcessReading>;

  Status list(const ProcessList& kind, bool graphics, Processes& processes);
  void read_shares(Nanos time);

  const GpuLink& gpu_;
  Availability listing_;
  std::vector<char> records_;
  bool has_graphics_ = true;
  bool has_mps_ = true;
  bool has_shares_ = true;
  std::optional<std::map<int, double>> shares_;
  Nanos shares_read_ = 0;
  Nanos shares_new_ = 0;
};

}  // namespace gpuscope::nvml
