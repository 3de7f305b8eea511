#pragma once

#include <vector>

#include "sources/logs/log_options.h"

namespace gpuscope {

/// Turns a log's stamps into the times of its rows, a stretch of the log at a time.
///
/// Stamps may be coarser than the rows are apart, and the tool that wrote them may run slower than it was
/// asked to, so rows that keep a steady pace are spaced evenly along their stamps.
class RowClock {
 public:
  /// `periodic`: the tool prints at a steady pace, with stamps of whole seconds.
  RowClock(LogOptions options, bool periodic) : options_(std::move(options)), periodic_(periodic) {}

  /// Times for the next rows of a log that has no stamps. Throws Error if no interval was given.
  std::vector<Nanos> count(size_t rows);
  /// Times for the next rows, strictly rising. Throws Error if nothing tells the time between rows.
  std::vector<Nanos> place(std::vector<Nanos> stamps);

  /// The usual time between rows.
  Nanos period() const { return period_; }
  /// Whether rows stand for a period each, and not for exact moments.
  bool approximate() const { return approximate_; }
  /// How often the stamps went back.
  int64_t steps_back() const { return steps_back_; }

 private:
  void undo_steps(std::vector<Nanos>& stamps);

  LogOptions options_;
  bool periodic_;
  bool approximate_ = false;
  Nanos period_ = 0;
  Nanos shift_ = 0;
  int64_t steps_back_ = 0;
  std::optional<Nanos> last_stamp_;
  std::optional<Nanos> last_time_;
};

}  // namespace gpuscope
