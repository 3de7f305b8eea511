#pragma once

// What a meter's column holds, as far as its heading tells.

#include <string>

#include "samples/catalogue.h"

namespace gpuscope {

enum class Measure { other, date, time, power, current, voltage, power_factor };

struct Heading {
  Measure measure = Measure::other;
  Maybe scale;  ///< To seconds, watts, amperes or volts, if it names a unit.
  bool total = false;
};

/// "mW", "A", "seconds"...; `other` for anything else.
Heading read_unit(std::string_view unit);
/// "Main Avg Power (mW)", "power_total", "Time [s]", "I/mA"...
Heading read_heading(std::string_view name);

}  // namespace gpuscope
