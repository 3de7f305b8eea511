#pragma once

#include <functional>
#include <map>

#include "samples/batch.h"
#include "sources/logs/row_clock.h"
#include "sources/logs/stamps.h"

namespace gpuscope {

/// Takes a log's rows from its parser, gives them times, and hands them on as a recording's batches.
class LogSink {
 public:
  using Deliver = std::function<void(Batch&)>;

  /// `gauge_stride`: how many sweeps each stored gauge is the mean of.
  LogSink(RowClock clock, int gauge_stride, Deliver deliver);

  /// Starts the readings of one moment. False if it lacks a stamp that the log's first sweep had.
  bool begin_sweep(std::optional<Stamp> stamp);
  /// What to put as the time of this sweep's samples. The real time replaces it later.
  Nanos sweep() const { return static_cast<Nanos>(stamps_.size()) - 1; }
  Batch& batch() { return batch_; }

  /// A handle for add_gauge().
  size_t gauge(int device, const std::string& name);
  void add_gauge(size_t handle, double value) { gauges_[handle].value += value, ++gauge_counts_[handle]; }

  bool empty() const { return !origin_; }
  /// Delivers what is left, and the end.
  void finish();

 private:
  void store_gauges();
  void flush();
  void add_start(Nanos first_row);
  void deliver_until(Nanos time);
  Nanos margin() const { return clock_.approximate() ? clock_.period() / 2 : 0; }

  RowClock clock_;
  int gauge_stride_;
  Deliver deliver_;
  Batch batch_;
  std::vector<Nanos> stamps_;
  std::optional<Stamp> origin_;  // The first sweep's stamp.
  bool stamped_ = false;
  std::optional<Nanos> last_time_;
  std::map<std::pair<int, std::string>, size_t> gauge_handles_;
  std::vector<Gauge> gauges_;  // Sums since the last were stored.
  std::vector<int> gauge_counts_;
};

}  // namespace gpuscope
