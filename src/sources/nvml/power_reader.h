#pragma once

#include "sources/nvml/gpu_link.h"

namespace gpuscope::nvml {

/// Reads a GPU's best power sensor, and its energy counter.
class PowerReader {
 public:
  explicit PowerReader(const GpuLink& gpu) : gpu_(gpu), power_(gpu.device.id, "power_w") {}

  void read_power(Batch& batch);
  /// Costs 2 to 5 ms of CPU, so unless `due` it is only read every few seconds.
  void read_counter(Batch& batch, bool due);

 private:
  bool read_ring(Batch& batch);

  const GpuLink& gpu_;
  Availability power_;
  std::vector<Sample> ring_;
  bool has_ring_ = true;
  bool has_counter_ = true;
  Nanos newest_sample_ = 0;
  Nanos counter_read_ = now();
};

/// The instant power in milliwatts, of the GPU or of its whole module.
Status read_instant_power(const Api& api, Handle handle, unsigned scope, unsigned& milliwatts);

}  // namespace gpuscope::nvml
