#include "sources/jetson/cpu_gauges.h"

#include "sources/jetson/readings.h"
#include "sources/logs/cells.h"
#include "sources/sysfs.h"
#include "util/text.h"

namespace gpuscope {

std::map<int, CpuGauges::Ticks> CpuGauges::read_ticks() const {
  std::map<int, Ticks> cores;
  const std::string text = read_word(root_ + "/proc/stat");
  for (const std::string_view line : split(text, '\n')) {
    const Cells words = line.starts_with("cpu") ? split_cells(line, ' ') : Cells();
    const Maybe core = words.size() > 5 ? parse_number(words[0].substr(3)) : std::nullopt;
    // user, nice, system, idle, iowait, irq, softirq, steal; guest time is in user time already.
    for (size_t i = 1; core && i < std::min<size_t>(words.size(), 9); ++i) {
      Ticks& ticks = cores[static_cast<int>(*core)];
      const double count = parse_number(words[i]).value_or(0);
      ticks.all += count;
      if (i == 4 || i == 5) ticks.idle += count;
    }
  }
  return cores;
}

void CpuGauges::read(Nanos time, Batch& batch) {
  const auto add = [&](std::string_view name, Maybe value) {
    if (value) batch.add(Gauge{time, device_, std::string(name), *value});
  };
  Average load, clock;
  const std::map<int, Ticks> cores = read_ticks();
  for (const auto& [core, ticks] : cores) {
    const auto last = last_.find(core);
    if (last == last_.end() || ticks.all <= last->second.all) continue;
    const double busy =
        std::clamp(1 - (ticks.idle - last->second.idle) / (ticks.all - last->second.all), 0.0, 1.0);
    load.add(busy);
    add(core_gauge(core, "load"), busy);
  }
  last_ = cores;
  int online = 0;
  const std::string prefix = root_ + "/sys/devices/system/cpu/cpu";
  for (int core = 0; path_exists(format("{}{}", prefix, core)); ++core) {
    if (read_value(format("{}{}/online", prefix, core)) == 0) continue;
    ++online;
    const Maybe mhz = read_value(format("{}{}/cpufreq/scaling_cur_freq", prefix, core), 1e-3);
    if (mhz) clock.add(*mhz);
    add(core_gauge(core, "clock_mhz"), mhz);
  }
  add(name_of(BoardGauge::cpu_load), load.value());
  add(name_of(BoardGauge::cpu_clock_mhz), clock.value());
  if (online > 0) add(name_of(BoardGauge::cpu_cores_online), online);
}

}  // namespace gpuscope
