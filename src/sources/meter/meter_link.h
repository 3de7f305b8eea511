#pragma once

#include <mutex>

#include "sources/logs/meter_rows.h"
#include "util/files.h"

namespace gpuscope {

/// An open line to a live meter: a serial device, a pipe, a growing log, or a file that holds the present
/// value, as hwmon's do. It outlasts a measurement, so that a pipe's writer is not cut off between repeats.
class MeterLink {
 public:
  /// Throws UsageError if `path` cannot be read.
  explicit MeterLink(std::string path);

  struct Readings {
    std::vector<double> watts;
    bool present = false;  ///< It is the value now, and not what arrived since the last call.
    int64_t skipped = 0;
    std::string problem;  ///< Why there may be none.
  };

  /// Never waits. The options of the first call stay in force.
  Readings read(const LogOptions& options);

 private:
  void read_stream(Readings& readings, MeterRows& rows);

  std::mutex mutex_;
  std::string path_;
  Descriptor file_;
  bool regular_ = false;
  bool mid_line_ = false;  // A serial line is joined at any moment, so its first number may lack digits.
  Lines lines_;
  std::optional<MeterRows> rows_;
};

}  // namespace gpuscope
