#pragma once

#include <string>
#include <string_view>

namespace gpuscope {

/// What a gauge's name says: "cpu_clock_mhz" is "CPU clock" in "MHz".
struct GaugeName {
  std::string label;
  std::string_view unit;  ///< "%" for a share of 0 to 1, and "count" for a plain number.
};

GaugeName read_gauge_name(std::string_view name);

}  // namespace gpuscope
