#include "views/device_text.h"

#include <algorithm>

#include "util/text.h"

namespace gpuscope {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr size_t kBarWidth = 20;
constexpr size_t kWideEnough = 96;
constexpr size_t kMostClocks = 6;

std::string lookup(const TextByKey& texts, const std::string& key) { return printable(text_at(texts, key)); }

/// "<" or ">" before a figure that is only a bound.
std::string bound_sign(const DeviceSummary& device, const std::string& key) {
  const std::string bound = lookup(device.bounds, key);
  return bound.empty() ? "" : bound == "upper" ? "<" : ">";
}

/// One line for each reason, naming the figures that it accounts for.
std::string reasons_text(const std::vector<std::pair<std::string, std::string>>& missing,
                         const TextStyle& style) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [label, reason] : missing) by_reason[reason].push_back(label);
  std::string text;
  for (const auto& [reason, labels] : by_reason) {
    text += paragraph(format("Not known ({}): {}.", join(labels, ", "), reason), 2, style);
  }
  return text;
}

std::string activity_remark(const DeviceSummary& device, const Activity& activity, Share share) {
  if (share == Share::busy) return "some kernel was running (nvidia-smi's \"utilization\")";
  if (share == Share::cuda_cores) {
    std::vector<std::string> pipes;
    for (const Share pipe : kMathPipes) {
      if (activity[pipe])
        pipes.push_back(format("{} {}", describe(pipe).label, percent_text(activity[pipe])));
    }
    return join(pipes, ", ");
  }
  const Maybe peak = &activity == &device.own_activity && device.peak_own_memory_bytes
                         ? device.peak_own_memory_bytes
                         : device.peak_memory_bytes;
  if (share != Share::dram || !peak) return "";
  const Maybe total = device.device.memory_bytes;
  return format("{}peak {}{} in use", activity[share] ? "of bandwidth; " : "", bytes_text(peak),
                total ? " of " + bytes_text(total) : "");
}

std::vector<std::string> part_row(const DeviceSummary& device, Part part, std::string indent,
                                  const TextStyle& style) {
  const bool whole_board = device.device.kind == DeviceKind::integrated && part == Part::work;
  return {indent.append(describe(part).label), joules_text(device.energy.parts[part], style),
          dim(std::string(whole_board ? "above idle, CPU and GPU together" : describe(part).meaning), style)};
}

std::string facts_text(const TextByKey& facts, const TextStyle& style) {
  std::string text;
  for (const auto& [key, fact] : facts) {
    if (key == "to_pin_clocks" || key == "log_format") continue;  // A finding gives the first where it helps.
    std::string label = key;
    std::ranges::replace(label, '_', ' ');
    text += paragraph(printable(format("{}: {}", label, fact)), 2, style);
  }
  return text;
}

bool worth_a_row(const MaybeEstimate& joules) { return joules && joules->value != 0; }

}  // namespace

std::string device_title(const Device& device) {
  const std::string name =
      printable(device.name.starts_with("NVIDIA ") ? device.name.substr(7) : device.name);
  return format("GPU {}{}{}", device.id, name.empty() ? "" : ", ", name);
}

std::string activity_text(const DeviceSummary& device, const Activity& activity, const TextStyle& style) {
  Rows rows;
  std::vector<std::pair<std::string, std::string>> missing;
  for (const Share share : {Share::busy, Share::sm, Share::tensor, Share::cuda_cores, Share::dram}) {
    const std::string key = format("activity.{}", name_of(share));
    const std::string label(describe(share).label);
    const std::string remark = activity_remark(device, activity, share);
    if (!activity[share])
      missing.emplace_back(share == Share::dram ? "memory bandwidth" : label,
                           lookup(device.unavailable, key));
    if (!activity[share] && (share != Share::dram || remark.empty())) continue;
    rows.push_back(
        {label, (activity[share] ? bound_sign(device, key) : "") + percent_text(activity[share]),
         bar(activity[share].value_or(0), style.width >= kWideEnough ? kBarWidth : kBarWidth / 4, style),
         dim(remark, style)});
  }
  return table(rows, "lrll", 2) + reasons_text(missing, style);
}

std::string energy_text(const DeviceSummary& device, bool of_program, const TextStyle& style) {
  const EnergySplit& energy = device.energy;
  if (!energy.total) return reasons_text({{"power, energy", lookup(device.unavailable, "power_w")}}, style);
  Rows rows;
  std::vector<std::pair<std::string, std::string>> missing;
  const bool headline = of_program && energy.added;
  // An open context is the run's own cost only while nobody else holds one.
  const bool context_is_ours = headline && device.shared == false;
  if (headline) {
    rows.push_back({bold("your run added", style),
                    bold(bound_sign(device, "added_j") + joules_text(energy.added, style), style)});
    rows.push_back(part_row(device, Part::work, "  ", style));
    if (context_is_ours && worth_a_row(energy.parts[Part::context])) {
      rows.push_back(part_row(device, Part::context, "  ", style));
    } else if (worth_a_row(energy.added_context)) {
      rows.push_back({"  open context", joules_text(energy.added_context, style),
                      dim("while only your run held one", style)});
    }
  }
  for (const Part part :
       {Part::work, Part::others, Part::context, Part::profiler, Part::unattributed, Part::idle}) {
    if (!energy.parts[part]) {
      missing.emplace_back(describe(part).label,
                           lookup(device.unavailable, format("energy_j.{}", name_of(part))));
    }
    const bool shown = (part == Part::work && headline) || (part == Part::context && context_is_ours);
    if (shown || !worth_a_row(energy.parts[part])) continue;
    rows.push_back(part_row(device, part, "", style));
    if (part == Part::others && !of_program)
      rows.back() = {"work", rows.back()[1], dim("added by all processes' work", style)};
    if (part == Part::context && headline) rows.back()[2] = dim("everyone's, yours included", style);
  }
  rows.push_back({format("{} total", device.device.scope == "module" ? "module" : "board"),
                  bound_sign(device, "energy_j.total") + joules_text(energy.total, style),
                  format("{} mean, {} peak", watts_text(device.mean_w), watts_text(device.peak_w))});
  return table(rows, "lll", 2) + reasons_text(missing, style);
}

std::string board_text(const DeviceSummary& device, const TextStyle& style) {
  Rows rows;
  for (const auto& [key, label] : {std::pair("gpu_load_at_top_clock", "GPU load at top clock"),
                                   std::pair("emc_load", "EMC load"), std::pair("cpu_load", "CPU load")}) {
    if (device.gauges.contains(key)) rows.push_back({label, percent_text(device.gauges.at(key).mean)});
  }
  if (device.device.kind == DeviceKind::integrated) {
    std::vector<std::pair<int, double>> clocks(device.seconds_at_mhz.begin(), device.seconds_at_mhz.end());
    std::ranges::stable_sort(clocks, std::greater{}, &std::pair<int, double>::second);
    clocks.resize(std::min(clocks.size(), kMostClocks));
    for (const auto& [mhz, seconds] : clocks)
      rows.push_back({format("GPU at {} MHz", mhz), seconds_text(seconds)});
    if (device.memory_clock_mhz)
      rows.push_back({"EMC clock", format("{:.0f} MHz", *device.memory_clock_mhz)});
  }
  if (device.gauges.contains("cpu_clock_mhz")) {
    rows.push_back({"CPU clock", format("{:.0f} MHz", device.gauges.at("cpu_clock_mhz").mean)});
  }
  std::string text = table(rows, "lr", 2);
  return text + facts_text(device.info, style);
}

std::string domains_text(const std::vector<DeviceSummary>& domains, const TextStyle& style) {
  if (domains.empty()) return "";
  Rows rows{{"power domain", "mean", "total", "above idle", "covers"}};
  for (std::string& heading : rows[0]) heading = dim(heading, style);
  std::vector<std::pair<std::string, std::string>> missing;
  for (const DeviceSummary& domain : domains) {
    rows.push_back({printable(domain.device.name), watts_text(domain.mean_w),
                    joules_text(domain.energy.total, style),
                    joules_text(domain.energy.parts[Part::work], style), printable(domain.device.scope)});
    if (!domain.energy.total) missing.emplace_back(rows.back()[0], lookup(domain.unavailable, "power_w"));
  }
  return table(rows, "lrrrl", 2) + reasons_text(missing, style);
}

std::string notes_text(const Summary& summary, const TextStyle& style) {
  std::string text = facts_text(summary.info, style);
  for (const auto& [key, why] : summary.unavailable) {
    const std::string what = key == "devices" ? "No GPU was measured" : format("Not measured ({})", key);
    text += paragraph(printable(format("{}: {}.", what, why)), 2, style);
  }
  std::vector<std::string> losses;
  for (const auto& [name, count] : summary.data_loss) {
    if (count != 0) losses.push_back(format("{} {}", name, count));
  }
  if (!losses.empty())
    text += paragraph(printable(format("Missing data: {}.", join(losses, ", "))), 2, style);
  return text;
}

}  // namespace gpuscope
