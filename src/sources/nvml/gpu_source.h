#pragma once

#include "sources/nvml/activity_reader.h"
#include "sources/nvml/nvml_source.h"
#include "sources/nvml/power_reader.h"
#include "sources/nvml/process_reader.h"

namespace gpuscope::nvml {

/// Everything that changes on one GPU.
class GpuSource : public Source {
 public:
  GpuSource(GpuLink gpu, const NvmlOptions& options, Batch& facts);

  void poll(Batch& batch, Occasion occasion) override;
  int device() const override { return gpu_.device.id; }
  std::string name() const override { return "the driver"; }

 private:
  /// False if the GPU is gone.
  bool read_state(StateReading& state, Batch& batch);
  Maybe read_video(Nanos time, Batch& batch);

  GpuLink gpu_;
  bool quick_;
  PowerReader power_;
  ActivityReader activity_;
  ProcessReader processes_;
  Availability whole_, memory_, clock_, temperature_;
  bool lost_ = false;
  double reserved_bytes_ = 0;
  Maybe video_;
  Nanos video_read_ = 0;
};

/// A GPU's memory, with `used` leaving out what the driver reserves where it says how much that is.
Status read_memory(const Api& api, Handle handle, Memory& memory);

}  // namespace gpuscope::nvml
