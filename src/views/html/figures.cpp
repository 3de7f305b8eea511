#include "views/html/figures.h"

#include <algorithm>
#include <span>

#include "util/text.h"
#include "views/device_text.h"

namespace gpuscope::html {
namespace {

// These keep the page small and quick whatever was traced; the JSON summary has everything.
constexpr size_t kMostRows = 500;
constexpr size_t kLongestName = 120;
constexpr size_t kLongestSignature = 500;

constexpr std::array kMainShares{Share::busy, Share::sm, Share::tensor, Share::cuda_cores, Share::dram};
constexpr std::array kPipeShares{Share::tensor, Share::cuda_cores, Share::dram};

/// On a figure, or else on the group that it is in.
std::string note_on(const TextByKey& texts, const std::string& key) {
  return text_at(texts, key, text_at(texts, key.substr(0, key.find('.'))));
}

std::string key_of(Share share) { return format("activity.{}", name_of(share)); }
std::string key_of(Part part) { return format("energy_j.{}", name_of(part)); }

/// A sign, if the figure is only a bound.
std::string bound_of(const DeviceSummary& device, const std::string& key) {
  const std::string bound = note_on(device.bounds, key);
  return bound.empty() ? "" : bound == "upper" ? "≤ " : "≥ ";
}

Markup share_cell(const DeviceSummary& device, const Activity& activity, Share share) {
  const Maybe value = activity[share];
  return figure_cell((value ? bound_of(device, key_of(share)) : "") + percent_text(value), value,
                     note_on(device.unavailable, key_of(share)));
}

Markup energy_cell(const DeviceSummary& device, const MaybeEstimate& joules, const std::string& key) {
  return joules_cell(joules, note_on(device.unavailable, key), bound_of(device, key));
}

Markup painted(std::string css_class, std::string_view colour, const std::string& style = {}) {
  return tag("span", {},
             {{"class", std::move(css_class)}, {"style", format("background:var(--{});{}", colour, style)}});
}

Markup activity_table(const DeviceSummary& device) {
  const bool own = device.shared == true && device.own_activity[Share::busy];
  const bool while_busy = device.activity_while_busy[Share::sm].has_value();
  const auto heading = [](const char* text) { return styled("th", "figure", text); };
  Markup rows =
      tag("tr", tag("th", "Activity") + tag("th", {}) + heading(own ? "whole GPU" : "whole time") +
                    (own ? heading("yours") : Markup()) + (while_busy ? heading("while busy") : Markup()));
  for (const Share share : kMainShares) {
    const Maybe value = device.activity[share];
    Markup cells = tag("td", describe(share).label,
                       {{"class", "label"}, {"title", std::string(describe(share).meaning)}});
    const std::string width = format("width:{:.1f}%", 100 * value.value_or(0));
    cells += styled("td", "wide",
                    value ? styled("div", "bar", painted("", name_of(share), width))
                          : styled("span", "faint", "not measured: see the end of the page"));
    cells += share_cell(device, device.activity, share);
    if (own) cells += share_cell(device, device.own_activity, share);
    if (while_busy)
      cells += share == Share::busy ? tag("td", {}) : share_cell(device, device.activity_while_busy, share);
    rows += tag("tr", cells);
  }
  return tag("table", rows);
}

Markup energy_table(const DeviceSummary& device, const Session& session) {
  const EnergySplit& energy = device.energy;
  Markup rows = tag("tr", tag("th", "Energy"));
  const auto add = [&](const Markup& label, const Markup& cell, std::string_view note,
                       std::string css_class = {}) {
    rows += styled("tr", std::move(css_class),
                   styled("td", "label", label) + cell + styled("td", "faint wide", note));
  };
  for (const Part part : every<Part>()) {
    const MaybeEstimate& joules = energy.parts[part];
    const Description description = describe_part(part, device.device, session);
    const bool always = device.used && part <= Part::work;
    if (!always && (!joules || joules->value == 0)) continue;
    add(painted("swatch", name_of(part)) + description.label, energy_cell(device, joules, key_of(part)),
        joules || !energy.total ? std::string(description.meaning)
                                : note_on(device.unavailable, key_of(part)));
  }
  add("board total", energy_cell(device, energy.total, "energy_j.total"),
      energy.total ? format("{} mean, {} peak", watts_text(device.mean_w), watts_text(device.peak_w))
                   : note_on(device.unavailable, "power_w"),
      "sum");
  if (device.used) {
    add(tag("strong", "your run added"), energy_cell(device, energy.added, "added_j"),
        "its work, and the context while it alone held one");
  }
  return tag("table", rows);
}

Markup state_line(const DeviceSummary& device) {
  std::vector<std::string> facts;
  if (device.peak_memory_bytes) {
    facts.push_back("peak memory " + bytes_text(device.peak_memory_bytes) +
                    (device.device.memory_bytes ? " of " + bytes_text(device.device.memory_bytes) : ""));
  }
  if (device.busy_clock_mhz) facts.push_back(format("{:.0f} MHz while working", *device.busy_clock_mhz));
  if (device.temperature_c) facts.push_back(format("{:.0f} °C mean", *device.temperature_c));
  if (!device.throttle_reasons.empty())
    facts.push_back("throttled by " + join(device.throttle_reasons, ", "));
  if (device.used && device.shared == true) facts.emplace_back("shared with other processes");
  return styled("p", "faint", join(facts, " · "));
}

Markup power_cells(const DeviceSummary& device) {
  const std::string why = note_on(device.unavailable, "power_w");
  return figure_cell(watts_text(device.mean_w), device.mean_w, why) +
         figure_cell(watts_text(device.peak_w), device.peak_w, why) +
         energy_cell(device, device.energy.total, "energy_j.total");
}

Markup name_cell(const WorkSummary& work, std::span<const WorkSummary> others) {
  const auto namesake = [&](const auto& other) {
    return other.name == work.name && other.full_name != work.full_name;
  };
  const bool needs_more = work.full_name.size() <= kLongestName && std::ranges::any_of(others, namesake);
  const std::string& name = work.host_time_s || needs_more ? work.full_name : work.name;
  const std::string signature = work.full_name != name ? shortened(work.full_name, kLongestSignature) : "";
  return tag("td", shortened(name, kLongestName), {{"class", "name"}, {"title", signature}});
}

Markup work_share_cell(const WorkSummary& work, Share share) {
  const Maybe value = work.activity[share];
  return figure_cell((value && !work.group.empty() ? "*" : "") + percent_text(value), value,
                     note_on(work.unavailable, key_of(share)));
}

}  // namespace

Description describe_part(Part part, const Device& device, const Session& session) {
  if (part == Part::work && device.kind != DeviceKind::gpu)
    return {"work", "above idle, CPU and GPU together"};
  if (part == Part::others && !session.has_program()) return {"work", "added by all processes' work"};
  return describe(part);
}

Markup device_figures(const DeviceSummary& device, const Session& session) {
  return styled(
      "div", "parts",
      tag("div", activity_table(device) + state_line(device)) + tag("div", energy_table(device, session)));
}

Markup gpu_table(const std::vector<DeviceSummary>& gpus) {
  const bool used = std::ranges::any_of(gpus, &DeviceSummary::used);
  std::vector<Heading> headings{{"GPU", false}};
  for (const Share share : kMainShares)
    headings.push_back({std::string(describe(share).label), true, std::string(describe(share).meaning)});
  headings.insert(headings.end(), {{"mean power"}, {"peak"}, {"energy"}});
  if (used) headings.push_back({"your run added"});
  std::vector<Markup> rows;
  for (const DeviceSummary& gpu : gpus) {
    Markup& cells = rows.emplace_back(tag("td", device_title(gpu.device)));
    for (const Share share : kMainShares) cells += share_cell(gpu, gpu.activity, share);
    cells += power_cells(gpu);
    if (used) cells += energy_cell(gpu, gpu.energy.added, "added_j");
  }
  return sortable_table("gpus", headings, rows);
}

Markup domain_table(const std::vector<DeviceSummary>& domains) {
  std::vector<Markup> rows;
  for (const DeviceSummary& domain : domains) {
    const Device& device = domain.device;
    const std::string covers =
        device.scope + (device.includes.empty() ? "" : ", including " + device.includes);
    rows.push_back(tag("td", device.name) + tag("td", covers) + power_cells(domain));
  }
  if (rows.empty()) return {};
  return sortable_table("domains", {{"name", false}, {"covers", false}, {"mean power"}, {"peak"}, {"energy"}},
                        rows);
}

Markup work_table(const std::string& id, const std::vector<WorkSummary>& all) {
  if (all.empty()) return {};
  const auto shown = std::span(all).first(std::min(all.size(), kMostRows));
  const auto any = [&](auto test) { return std::ranges::any_of(shown, test); };
  const bool place = any([&](const auto& w) {
    return w.pid != all[0].pid || (w.device != all[0].device && w.device != kNoDevice);
  });
  const bool host = all.front().host_time_s.has_value();
  const bool pipes = any([](const auto& w) { return w.activity[Share::tensor] || w.activity[Share::dram]; });

  std::vector<Heading> headings{{"name", false}};
  if (place) headings.insert(headings.end(), {{"GPU"}, {"pid"}});
  headings.insert(headings.end(),
                  {{"count"},
                   {"GPU time"},
                   host ? Heading{"host time"} : Heading{"blocks", true, "Mean size of the grid"}});
  for (const Share share : kPipeShares) {
    if (pipes) headings.push_back({std::string(describe(share).label), true, "While it ran"});
  }
  headings.insert(headings.end(), {{"work energy", true, "What it added above an open, idle context"},
                                   {"board energy", true, "All that the board drew while it ran"}});
  std::vector<Markup> rows;
  for (const WorkSummary& work : shown) {
    const auto whole = [](Maybe n) { return figure_cell(n ? format("{:.0f}", *n) : "-", n); };
    Markup& cells = rows.emplace_back(name_cell(work, shown));
    if (place) cells += whole(work.device == kNoDevice ? Maybe() : work.device) + whole(work.pid);
    cells += whole(work.count) + figure_cell(seconds_text(work.time_s), work.time_s);
    cells += host ? figure_cell(seconds_text(work.host_time_s), work.host_time_s) : whole(work.mean_blocks);
    for (const Share share : kPipeShares) cells += pipes ? work_share_cell(work, share) : Markup();
    cells += joules_cell(work.work_j, note_on(work.unavailable, "energy_j.work"));
    cells += joules_cell(work.total_j, note_on(work.unavailable, "energy_j.total"));
  }
  Markup table = sortable_table(id, headings, rows);
  if (any([](const auto& w) { return !w.group.empty(); })) {
    table += styled("p", "faint", "* The mean of a group of kernels that the counters could not tell apart.");
  }
  if (all.size() > shown.size()) {
    table +=
        styled("p", "faint",
               format("These are the {} longest of {}; report --json has all.", shown.size(), all.size()));
  }
  return table;
}

}  // namespace gpuscope::html
