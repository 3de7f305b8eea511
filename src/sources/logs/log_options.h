#pragma once

#include <string>

#include "samples/catalogue.h"
#include "util/clock.h"

namespace gpuscope {

/// What a log may leave unsaid. Each is empty unless the user gave it.
struct LogOptions {
  std::optional<Nanos> interval;
  std::string date_order;    ///< "dmy" or "mdy".
  std::string decimal_mark;  ///< "point" or "comma".
  std::string columns;       ///< nvidia-smi's --query-gpu list, for a log with no header.
  int gpus = 0;              ///< Rows in a sweep, for a log that does not number its GPUs.
  std::string time_column;   ///< A meter's: a name, or a number from 1.
  std::string power_column;
  std::string unit;  ///< Of a meter's readings: "mW", "A"...
  Maybe volts;
  /// The day of stamps that only give a time of day, as any wall-clock time on it.
  std::optional<Nanos> day;
  /// For messages, since commands differ in what they call it.
  std::string interval_option = "--interval";
};

}  // namespace gpuscope
