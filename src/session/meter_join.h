#pragma once

#include "analysis/alignment.h"
#include "sources/logs/log_options.h"
#include "sources/meter/meter_device.h"

namespace gpuscope {

/// A meter to join to a recording afterwards.
struct MeterLogOptions {
  std::string path;
  LogOptions format;
  /// Added to the log's times. A log with no dates counts from the start of the run.
  std::optional<Nanos> offset;
  std::string align = "auto";  ///< The name of an Align.
  ReadByEye by_eye;
};

/// Puts a meter's readings among a recording's batches as they are replayed. The recording stays as it is.
/// Each replay needs its own copy.
class MeterJoin {
 public:
  MeterJoin() = default;
  /// Throws Error if either file cannot be read, or their clocks cannot be lined up.
  MeterJoin(const std::string& recording, const MeterLogOptions& meter);

  /// Call it with each batch, in order.
  void add_to(Batch& batch);

 private:
  ReadByEye by_eye_;
  std::vector<PowerPoint> readings_;  // On the recording's clock.
  std::string alignment_;
  std::vector<int> devices_;
  int64_t skipped_ = 0;
  size_t given_ = 0;
  bool first_ = true;
};

}  // namespace gpuscope
