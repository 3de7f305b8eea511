#include "views/top/facts.h"

#include "util/text.h"
#include "views/gauges.h"
#include "views/units.h"

namespace gpuscope::top {
namespace {

constexpr double kGibibyte = 1 << 30;

std::string whole_text(Maybe value) { return value ? format("{:.0f}", *value) : "-"; }

/// "31.2/79.6", with decimals only below `fine_below`.
std::string fraction_text(Maybe part, Maybe whole, double unit, double fine_below) {
  if (!part) return "-";
  const int decimals = whole.value_or(*part) / unit < fine_below ? 1 : 0;
  return format("{:.{}f}", *part / unit, decimals) +
         (whole ? format("/{:.{}f}", *whole / unit, decimals) : "");
}

std::string gauge_text(const std::string& name, double value) {
  const auto [label, unit] = read_gauge_name(name);
  if (unit == "%") return format("{} {}", label, percent_text(value));
  if (unit == "W") return format("{} {}", label, watts_text(value));
  if (unit.starts_with('B')) return format("{} {}{}", label, bytes_text(value), unit.substr(1));
  return unit == "count" ? format("{} {:.0f}", label, value) : format("{} {:.0f} {}", label, value, unit);
}

}  // namespace

std::string power_text(const DeviceSummary& device) {
  if (!device.mean_w || !device.device.power_limit_w) return watts_text(device.mean_w);
  return fraction_text(device.mean_w, device.device.power_limit_w, 1, 0) + " W";
}

std::vector<Fact> state_facts(const DeviceSummary& gpu, bool with_power, bool unicode, bool wide) {
  std::vector<Fact> facts;
  if (!gpu.throttle_reasons.empty())
    facts.push_back({"held by " + join(gpu.throttle_reasons, ", "), Ink::warning});
  if (with_power && gpu.mean_w) facts.push_back({power_text(gpu)});
  if (gpu.clock_mhz) {
    facts.push_back(
        {fraction_text(gpu.clock_mhz, wide ? gpu.device.max_clock_mhz : std::nullopt, 1, 0) + " MHz"});
  }
  if (gpu.temperature_c) facts.push_back({whole_text(gpu.temperature_c) + (unicode ? "°C" : " C")});
  if (gpu.peak_memory_bytes) {
    facts.push_back({fraction_text(gpu.peak_memory_bytes, gpu.device.memory_bytes, kGibibyte, 100) + " GiB"});
  }
  return facts;
}

std::array<std::string, 5> table_cells(const DeviceSummary& gpu) {
  std::string limit = gpu.throttle_reasons.empty() ? "" : gpu.throttle_reasons.front();
  if (limit.starts_with("power ")) limit = limit.ends_with("cap") ? "power" : "brake";
  if (limit.starts_with("hardware")) limit = "HW";
  return {fraction_text(gpu.mean_w, gpu.device.power_limit_w, 1, 0), whole_text(gpu.clock_mhz),
          whole_text(gpu.temperature_c),
          fraction_text(gpu.peak_memory_bytes, gpu.device.memory_bytes, kGibibyte, 9.95), limit};
}

std::string why_silent(const DeviceSummary& gpu) {
  const bool silent = !gpu.mean_w && !gpu.activity[Share::sm] && !gpu.clock_mhz;
  return silent ? text_at(gpu.unavailable, "activity.busy") : "";
}

std::vector<std::string> gauge_lines(const DeviceSummary& gpu, int width) {
  std::vector<std::string> items;
  if (gpu.memory_clock_mhz) {
    items.push_back(
        gauge_text(gpu.device.kind == DeviceKind::integrated ? "emc_clock_mhz" : "memory_clock_mhz",
                   *gpu.memory_clock_mhz));
  }
  std::map<int, std::string> cores;
  for (const auto& [name, gauge] : gpu.gauges) {
    if (name.starts_with("cpu") && isdigit(name[3]) != 0) {
      if (name.ends_with("_load")) cores[atoi(&name[3])] = format(" {:3.0f}%", 100 * gauge.latest);
    } else if (name != "memory_copy_share" || !gpu.activity[Share::dram]) {  // It would contradict the graph.
      items.push_back(gauge_text(name, gauge.latest));
    }
  }
  if (!cores.empty()) items.insert(items.begin(), "CPU cores");
  for (const auto& [core, load] : cores) items.front() += load;
  if (const auto mode = gpu.info.find("power_mode"); mode != gpu.info.end())
    items.push_back("power mode " + mode->second);
  std::vector<std::string> lines;
  for (const std::string& item : items) {
    if (lines.empty() || static_cast<int>(lines.back().size() + item.size()) + 3 > width) {
      lines.push_back(item);
    } else {
      lines.back() += "   " + item;
    }
  }
  return lines;
}

}  // namespace gpuscope::top
