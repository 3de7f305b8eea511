#pragma once

#include <memory>

#include "sources/nvml/gpu_link.h"
#include "sources/source.h"

namespace gpuscope::nvml {

/// GPM and utilization describe a time that ended 60 to 130 ms before they are read.
constexpr Nanos kActivityLag = 130 * kMillisecond;

/// Reads a GPU's plain utilization and, from Hopper on, its GPM metrics.
class ActivityReader {
 public:
  /// With `why_no_gpm`, GPM is left alone.
  ActivityReader(const GpuLink& gpu, const std::string& why_no_gpm, Batch& facts);
  ActivityReader(const ActivityReader&) = delete;
  ActivityReader& operator=(const ActivityReader&) = delete;
  ~ActivityReader();

  void read(Batch& batch, Occasion occasion);

 private:
  Maybe read_utilization(Batch& batch, Nanos time);
  void read_gpm(Batch& batch, Nanos time, Maybe utilization);
  std::optional<Activity> compare_samples();

  const GpuLink& gpu_;
  Availability busy_;
  Nanos utilization_until_ = 0;
  std::unique_ptr<GpmMetrics> gpm_;  // Null without GPM.
  bool held_up_ = false;
  Nanos gpm_until_ = 0;  // Zero until there is a first sample.
  Nanos contradicted_since_ = kNever;
};

}  // namespace gpuscope::nvml
