#pragma once

#include "sources/logs/log_options.h"

namespace gpuscope {

struct Stamp {
  Nanos time = 0;
  bool dated = false;  ///< `time` counts from 1970, and not from some moment of the log's own.
};

/// A stamp for a number in a time column. `unit_s` is what the header says one unit is, if it does.
std::optional<Stamp> numeric_stamp(double value, Maybe unit_s);

/// Reads one log's dates and times. Those with no zone are local.
class StampReader {
 public:
  explicit StampReader(const LogOptions& options) : order_(options.date_order), day_(options.day) {}

  /// For formats whose order is known. What the user gave still wins.
  void assume_month_first() {
    if (order_.empty()) order_ = "mdy";
  }
  /// Throws Error if day and month could be either way round.
  std::optional<Stamp> read(std::string_view text);

 private:
  std::optional<tm> read_date(std::string_view text);
  std::optional<Stamp> read_minute(std::string_view text, std::optional<Nanos> zone);
  Nanos from_local(tm fields) const;

  std::string order_;
  std::optional<Nanos> day_;
  std::string minute_text_;  // Most rows differ from the last only in their seconds.
  std::optional<Stamp> minute_;
  Nanos midnights_ = 0;
};

}  // namespace gpuscope
