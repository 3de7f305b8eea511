#include "views/summary_text.h"

#include "util/text.h"
#include "views/device_text.h"
#include "views/work_text.h"

namespace gpuscope {
namespace {

/// Joins the blocks that are not empty, with a blank line between them.
std::string stacked(std::vector<std::string> blocks) {
  for (std::string& block : blocks) block.erase(0, block.find_first_not_of('\n'));
  std::erase(blocks, "");
  return join(blocks, "\n");
}

std::string headline(const Summary& summary, const std::vector<const DeviceSummary*>& shown,
                     const TextStyle& style) {
  std::vector<std::string> words;
  if (summary.session.has_program())
    words.push_back(bold(format("GPU used: {}", name_of(summary.verdict.gpu_used)), style));
  if (!summary.session.command.empty())
    words.push_back(shortened(summary.session.command, style.width * 2 / 5));
  words.push_back(seconds_text(summary.duration_s));
  if (summary.exit_code.value_or(0) != 0) words.push_back(format("exit status {}", *summary.exit_code));
  if (shown.size() == 1) words.push_back(device_title(shown[0]->device));
  return join(words, "   ") + '\n';
}

std::string verdict_text(const Summary& summary, const TextStyle& style) {
  const Verdict& verdict = summary.verdict;
  if (!summary.session.has_program() || verdict.gpu_used == Answer::yes) return "";
  std::string text;
  for (const std::string& evidence : verdict.evidence) text += paragraph(printable(evidence), 2, style);
  if (!verdict.cause.empty()) text += format("  Cause: {}\n", verdict.cause);
  // Never wrapped, since it is for pasting.
  if (!verdict.fix.empty())
    text += format("  {} {}\n", bold(verdict.gpu_used == Answer::no ? "Fix:" : "To settle it:", style),
                   printable(verdict.fix));
  return text;
}

std::string own_activity_text(const DeviceSummary& device, bool of_program, const TextStyle& style) {
  if (!of_program || device.shared == false) return activity_text(device, device.activity, style);
  const bool separable =
      device.own_activity[Share::busy] && (device.own_activity[Share::sm] || !device.activity[Share::sm]);
  if (separable) return activity_text(device, device.own_activity, style);
  const std::string yours =
      device.own_activity[Share::busy]
          ? format(" (yours kept it {} busy)", percent_text(device.own_activity[Share::busy]))
          : "";
  return format("  The whole GPU, whoever's work it was{}:\n", yours) +
         activity_text(device, device.activity, style);
}

std::string findings_text(const Summary& summary, const TextStyle& style) {
  std::string text;
  for (const Finding& finding : summary.findings)
    text += paragraph(printable(finding.text), 4, style).replace(2, 1, "-");
  return text;
}

std::string processes_text(const std::vector<ProcessFigures>& processes, const TextStyle& style) {
  if (processes.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"gpu", "pid", "user", "memory", "busy", "power", "command"}};
  for (std::string& heading : rows[0]) heading = dim(heading, style);
  for (const ProcessFigures& process : processes) {
    const ProcessIdentity& who = process.identity;
    const std::string command = process.foreign       ? "(outside this container)"
                                : who.command.empty() ? who.name
                                                      : who.command;
    rows.push_back({std::to_string(process.device), std::to_string(who.pid), shortened(who.user, 12),
                    bytes_text(process.memory_bytes), percent_text(process.activity[Share::busy]),
                    watts_text(process.watts), shortened(command, style.width / 2)});
  }
  return table(rows, "rrlrrrl", 2);
}

std::string state_text(const DeviceSummary& device) {
  std::vector<std::string> words;
  const Maybe limit = device.device.power_limit_w;
  if (device.mean_w) words.push_back(watts_text(device.mean_w) + (limit ? " of " + watts_text(limit) : ""));
  if (device.clock_mhz) words.push_back(format("{:.0f} MHz", *device.clock_mhz));
  if (device.temperature_c) words.push_back(format("{:.0f} C", *device.temperature_c));
  if (!device.throttle_reasons.empty())
    words.push_back("held back by " + join(device.throttle_reasons, ", "));
  return join(words, "   ");
}

}  // namespace

std::string summary_text(const Summary& summary, const TextStyle& style) {
  std::vector<const DeviceSummary*> shown;
  for (const DeviceSummary& device : summary.devices) shown.push_back(&device);
  for (const DeviceSummary& device : summary.unused_devices) {
    if (device.device.kind == DeviceKind::integrated)
      shown.push_back(&device);  // Its power is the CPU's too.
  }
  std::vector<std::string> blocks{headline(summary, shown, style), verdict_text(summary, style)};
  for (const DeviceSummary* device : shown) {
    if (shown.size() > 1) blocks.push_back(bold(device_title(device->device), style) + '\n');
    blocks.push_back(own_activity_text(*device, summary.session.has_program(), style));
    blocks.push_back(board_text(*device, style));
    blocks.push_back(energy_text(*device, summary.session.has_program(), style));
  }
  blocks.insert(blocks.end(), {domains_text(summary.power_domains, style), work_text(summary, style),
                               findings_text(summary, style), notes_text(summary, style)});
  return stacked(std::move(blocks));
}

std::string snapshot_text(const Summary& summary, const std::vector<ProcessFigures>& processes,
                          const TextStyle& style) {
  std::vector<std::string> blocks;
  for (const DeviceSummary& device : summary.devices) {
    blocks.push_back(format("{}   {}\n{}{}", bold(device_title(device.device), style), state_text(device),
                            activity_text(device, device.activity, style), board_text(device, style)));
  }
  blocks.insert(blocks.end(), {domains_text(summary.power_domains, style), processes_text(processes, style),
                               findings_text(summary, style), notes_text(summary, style)});
  return stacked(std::move(blocks));
}

}  // namespace gpuscope
