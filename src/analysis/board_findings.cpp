#include "analysis/board_findings.h"

#include "util/text.h"

namespace gpuscope {
namespace {

using Text = std::optional<std::string>;

constexpr double kSomeLoad = 0.05;
constexpr double kShortRun_s = 2;

Maybe gauge(const DeviceSummary& d, const char* name) {
  const auto found = d.gauges.find(name);
  return found != d.gauges.end() ? Maybe(found->second.mean) : std::nullopt;
}

double busy(const DeviceSummary& d) { return d.activity[Share::busy].value_or(0); }

std::string how_to_pin(const DeviceSummary& d) {
  const std::string command = text_at(d.info, "to_pin_clocks");
  return command.empty() ? "" : format(" For repeatable figures, pin the clocks: {}", command);
}

// The clock that the load ran at, which idle stretches at the lowest clock would otherwise hide.
Maybe working_clock_mhz(const DeviceSummary& d) {
  const Maybe at_top = gauge(d, "gpu_load_at_top_clock");
  if (!at_top || !d.device.max_clock_mhz || busy(d) < kSomeLoad) return std::nullopt;
  return std::min(1.0, *at_top / busy(d)) * *d.device.max_clock_mhz;
}

Text low_clock(const DeviceSummary& d) {
  const Maybe working = working_clock_mhz(d);
  if (!working || d.seconds_at_mhz.empty() || *working > 0.7 * *d.device.max_clock_mhz) return {};
  const auto [lowest, highest] = std::pair(d.seconds_at_mhz.begin()->first, d.seconds_at_mhz.rbegin()->first);
  const Maybe floor = gauge(d, "gpu_clock_floor_mhz");
  const Maybe ceiling = gauge(d, "gpu_clock_ceiling_mhz");
  const bool pinned = floor && floor == ceiling;
  const bool capped = ceiling && *working > 0.9 * *ceiling;
  const std::string clock =
      lowest == highest ? format("{} MHz", lowest) : format("about {:.0f} MHz", *working);
  return format(
      "{} held the GPU at {} of {:.0f}, so its {:.0f}% load is {:.0f}% of what the top clock gives.{}",
      pinned   ? "A pinned clock"
      : capped ? "The power mode or a thermal limit"
               : "The governor",
      clock, *d.device.max_clock_mhz, 100 * busy(d), 100 * *gauge(d, "gpu_load_at_top_clock"),
      pinned || capped ? "" : how_to_pin(d));
}

Text emc_bound(const DeviceSummary& d) {
  const Maybe load = gauge(d, "emc_load");
  if (!load || *load < 0.65 || !d.memory_clock_mhz) return {};
  return format(
      "EMC-bound: the memory controller, which CPU and GPU share, was {:.0f}% busy at {:.0f} MHz. Moving "
      "fewer bytes will help more than a faster GPU clock.",
      100 * *load, *d.memory_clock_mhz);
}

Text load_is_time(const DeviceSummary& d) {
  if (busy(d) < 0.9 || d.activity[Share::sm]) return {};
  return format(
      "A load of {:.0f}% only says that the GPU had some work for that share of the time, at the clock it "
      "then had. One thread can do that; power above idle shows how much of the chip worked.",
      100 * busy(d));
}

Text too_short(const DeviceSummary& d) {
  const MaybeEstimate& work = d.energy.parts[Part::work];
  const bool slow = text_at(d.sources, "power_w") == name_of(Sensor::rail);
  const bool wide = work && work->error > 0.2 * work->value;
  if (d.duration_s >= kShortRun_s || (!slow && !wide)) return {};
  return format(
      "{:.2f} s is too short for this power sensor, so the energy has a wide interval. Loop the work for 5 s "
      "or more, and divide.",
      d.duration_s);
}

Text same_watts(const DeviceSummary& d) {
  const MaybeEstimate& work = d.energy.parts[Part::work];
  const MaybeEstimate& idle = d.energy.parts[Part::idle];
  if (!work || !idle || d.duration_s < kShortRun_s || work->value >= 0.15 * idle->value) return {};
  return format(
      "The run added only {:.2f} W to an idle {:.2f} W, so a supply shows about the same watts whatever the "
      "parameters. What they change is the time: compare joules.",
      work->value / d.duration_s, idle->value / d.duration_s);
}

struct Rule {
  const char* id;
  Text (*test)(const DeviceSummary&);
};

constexpr std::array kGpuRules{Rule{"low_clock", low_clock}, Rule{"emc_bound", emc_bound},
                               Rule{"load_is_time", load_is_time}};
constexpr std::array kPowerRules{Rule{"too_short", too_short}, Rule{"same_watts", same_watts}};

}  // namespace

void add_board_findings(const Summary& summary, std::vector<Finding>& findings) {
  const auto apply = [&](const auto& rules, const DeviceSummary& device) {
    for (const Rule& rule : rules) {
      if (const Text text = rule.test(device)) findings.push_back({rule.id, *text});
    }
  };
  for (const DeviceSummary& device : summary.devices) {
    if (device.device.kind != DeviceKind::integrated) continue;
    apply(kGpuRules, device);
    if (summary.session.mode != Mode::watch) apply(kPowerRules, device);
  }
}

}  // namespace gpuscope
