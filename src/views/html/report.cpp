#include "views/html/report.h"

#include <algorithm>

#include "util/text.h"
#include "views/device_text.h"
#include "views/html/assets.h"
#include "views/html/chart_data.h"
#include "views/html/figures.h"
#include "views/units.h"

namespace gpuscope::html {
namespace {

constexpr size_t kLongestCommand = 400;

std::string title_of(const Session& session) {
  return session.command.empty() ? "GPU recording" : shortened(session.command, kLongestCommand);
}

std::string date_text(int64_t unix_ns) {
  const time_t seconds = unix_ns / kSecond;
  tm parts{};
  std::array<char, 64> text{};
  if (gmtime_r(&seconds, &parts) != nullptr) strftime(text.data(), text.size(), "%F %R UTC", &parts);
  return text.data();
}

Markup header(const Summary& summary) {
  std::vector<std::string> facts{seconds_text(summary.duration_s)};
  if (summary.exit_code) facts.push_back(format("exit code {}", *summary.exit_code));
  if (!summary.session.host.empty()) facts.push_back(summary.session.host);
  if (summary.started_unix_ns) facts.push_back(date_text(*summary.started_unix_ns));
  for (const auto& [key, text] : summary.info) facts.push_back(format("{}: {}", key, text));
  return tag("h1", title_of(summary.session)) + styled("p", "faint", join(facts, " · "));
}

Markup verdict(const Summary& summary) {
  if (!summary.session.has_program()) return {};
  const Verdict& verdict = summary.verdict;
  Markup card = tag("strong", format("GPU used: {}", name_of(verdict.gpu_used))) + bullets(verdict.evidence);
  if (!verdict.fix.empty())
    card += tag("p", tag("b", verdict.gpu_used == Answer::no ? "Fix: " : "To settle it: ") + verdict.fix);
  return styled("div", format("verdict {}", name_of(verdict.gpu_used)), card);
}

Markup findings(const Summary& summary) {
  std::vector<std::string> texts;
  for (const Finding& finding : summary.findings) texts.push_back(finding.text);
  for (const auto& [name, count] : summary.data_loss) {
    if (count != 0) texts.push_back(format("Data was lost: {} {}.", name, count));
  }
  return section("Findings", bullets(texts));
}

Markup gpus(const Summary& summary) {
  if (summary.devices.empty()) return {};
  if (summary.devices.size() == 1) {
    return section(device_title(summary.devices.front().device),
                   device_figures(summary.devices.front(), summary.session));
  }
  Markup details;
  for (const DeviceSummary& gpu : summary.devices)
    details += tag("h3", device_title(gpu.device)) + device_figures(gpu, summary.session);
  return section("GPUs", gpu_table(summary.devices) +
                             tag("details", tag("summary", "Each GPU's energy parts") + details));
}

Markup timeline_section(const Summary& summary, const Timeline& timeline, const Lanes& lanes) {
  if (summary.devices.empty() && summary.power_domains.empty()) return {};
  std::string note = timeline.reduced()
                         ? "Strong lines are means, and faint ones the extremes within each step. For finer "
                           "steps, make a report of a part with --from and --to. "
                         : "";
  if (lanes.left_out() > 0) {
    note += format("{} kernels or ranges are on further streams and threads, which --perfetto shows. ",
                   lanes.left_out());
  }
  const Markup hint =
      styled("span", "hint", "Drag to zoom, double-click to go back, and click a name to hide its line.");
  return section("Timeline", styled("p", "faint", note + hint) + tag("div", {}, {{"id", "timeline"}}));
}

/// Analysis names sources by short ids.
std::string source_text(const std::string& key, const std::string& source) {
  if (key.starts_with("energy_j.") && key != "energy_j.total")
    return "the level that the board drew: " + source;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kMeanings{{
      {"counters", "hardware counters, sampled through CUPTI"},
      {"gpm", "the driver's GPU performance monitoring (GPM)"},
      {"dcgm", "a DCGM log"},
      {"utilization", "the driver's utilization figure"},
      {"sysfs", "the kernel's load figures"},
      {"ring", "the driver's history of power samples"},
      {"meter", "a meter or an energy counter"},
      {"rail", "the board's power monitor"},
      {"instant", "the driver's instant power"},
      {"average", "the driver's one-second average of power"},
  }};
  const std::string id = source.substr(0, source.find_first_of(" ,"));
  for (const auto& [name, meaning] : kMeanings) {
    if (name == id) return std::string(meaning) + source.substr(id.size());
  }
  return source;
}

std::string figure_label(const std::string& key) {
  const std::string last = key.substr(key.find('.') + 1);
  if (const auto share = from_name<Share>(last)) return std::string(describe(*share).label);
  if (const auto part = from_name<Part>(last)) return format("{} energy", describe(*part).label);
  const TextByKey labels{{"power_w", "power"},        {"energy_j.total", "total energy"},
                         {"added_j", "added energy"}, {"memory_bytes", "memory in use"},
                         {"clock_mhz", "clock"},      {"temperature_c", "temperature"}};
  return labels.contains(key) ? labels.at(key) : key;
}

/// Devices that have the same sources share their rows, and so do figures.
Markup sources(const Summary& summary) {
  std::map<std::string, std::vector<std::string>> devices_by_rows;
  for (const auto* group : {&summary.devices, &summary.power_domains}) {
    for (const DeviceSummary& device : *group) {
      std::map<std::pair<bool, std::string>, std::vector<std::string>> figures;
      for (const auto& [key, source] : device.sources)
        figures[{false, source_text(key, source)}].push_back(figure_label(key));
      for (const auto& [key, reason] : device.unavailable) {
        if (key.starts_with("own_activity") || key.starts_with("activity_while_busy")) continue;
        figures[{true, "not known: " + reason}].push_back(figure_label(key));
      }
      Markup rows;
      for (const auto& [origin, labels] : figures)
        rows += tag("tr", tag("td", join(labels, ", ")) + tag("td", origin.second));
      const bool domain = device.device.kind == DeviceKind::domain;
      devices_by_rows[rows.str()].push_back(domain ? device.device.name : format("GPU {}", device.device.id));
    }
  }
  Markup content;
  for (const auto& [rows, names] : devices_by_rows) {
    content += tag("h3", join(names, ", ")) + styled("table", "sources", Markup::trusted(rows));
  }
  std::vector<std::string> general;
  for (const auto& [key, reason] : summary.unavailable) general.push_back(format("No {}: {}", key, reason));
  return section("Where each figure came from", content + bullets(general));
}

}  // namespace

std::string report(const Summary& summary, const Analyzer& analyzer, const Timeline& timeline,
                   const Lanes& lanes) {
  const Markup body = header(summary) + verdict(summary) + findings(summary) + gpus(summary) +
                      section("Power domains", domain_table(summary.power_domains)) +
                      timeline_section(summary, timeline, lanes) +
                      section("Kernels and copies", work_table("kernels", summary.kernels)) +
                      section("Ranges", work_table("ranges", summary.ranges)) + sources(summary) +
                      styled("footer", "faint",
                             format("Recorded by gpuscope {}. Each ± is the half-width of a 95% interval.",
                                    summary.session.version));
  return page(title_of(summary.session), body, chart_data(summary, analyzer, timeline, lanes),
              {kDygraphs, kTimelineScript});
}

}  // namespace gpuscope::html
