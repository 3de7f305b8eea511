#pragma once

// What a Jetson's readings are called and when they count, whether they come from sysfs or from tegrastats.

#include "samples/batch.h"

namespace gpuscope {

enum class BoardGauge { emc_load, cpu_load, cpu_clock_mhz, cpu_cores_online };
constexpr auto names(BoardGauge) {
  return name_list("emc_load", "cpu_load", "cpu_clock_mhz", "cpu_cores_online");
}

/// `what` is "load" or "clock_mhz".
std::string core_gauge(size_t core, std::string_view what);

/// The gauge for a thermal zone, however its release spells it. Empty for one that measures nothing.
std::string zone_gauge(std::string_view zone);
constexpr std::string_view kGpuZoneGauge = "gpu_temperature_c";
/// A block that is powered off reads -256.
constexpr bool is_temperature(double celsius) { return celsius > -200 && celsius < 300; }

/// EMC load counts the CPU's traffic too, and is relative to the current clock.
void add_emc_bound(int device, Batch& facts);

class Average {
 public:
  void add(double value) { sum_ += value, ++count_; }
  Maybe value() const { return count_ > 0 ? Maybe(sum_ / count_) : std::nullopt; }

 private:
  double sum_ = 0;
  int count_ = 0;
};

}  // namespace gpuscope
