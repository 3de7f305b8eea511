#include "sources/jetson/clocks.h"

#include "sources/jetson/boards.h"
#include "sources/logs/cells.h"
#include "sources/sysfs.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr auto npos = std::string_view::npos;

std::vector<double> numbers_in(std::string_view line) {
  std::vector<double> numbers;
  for (const std::string& word : split_cells(line, ' ')) {
    if (const Maybe number = parse_number(word)) numbers.push_back(*number);
  }
  return numbers;
}

Maybe largest(const std::string& path, double scale) {
  const std::vector<double> numbers = numbers_in(read_word(path));
  return numbers.empty() ? std::nullopt : Maybe(std::ranges::max(numbers) * scale);
}

// The status file has "pmode:0002"; the names are in lines such as "< POWER_MODEL ID=2 NAME=15W >".
std::string power_mode(const std::string& root) {
  const std::string status = read_word(root + "/var/lib/nvpmodel/status");
  const Maybe id = status.starts_with("pmode:")
                       ? parse_number(status.substr(6, status.find_first_not_of("0123456789", 6) - 6))
                       : std::nullopt;
  if (!id) return "";
  const std::string target = read_link(root + "/etc/nvpmodel.conf");
  const std::string modes = read_word(root + (target.starts_with('/') ? target : "/etc/nvpmodel.conf"));
  for (const std::string_view line : split(modes, '\n')) {
    if (!trim(line).starts_with('<') || line.find("POWER_MODEL") == npos) continue;
    const Cells words = split_cells(line.substr(0, line.find('>')), ' ');
    const auto name =
        std::ranges::find_if(words, [](const std::string& word) { return word.starts_with("NAME="); });
    if (name != words.end() && std::ranges::count(words, format("ID={}", *id)) > 0) return name->substr(5);
  }
  return format("mode {}", *id);
}

// Each rail's block opens with "vdd_gpu 810 mV:" in column 0.
void read_dvfs(const std::string& path, ClockState& state) {
  std::vector<std::string> rails;
  const std::string text = read_word(path);
  for (const std::string_view line : split(text, '\n')) {
    const Cells words = split_cells(line, ' ');
    const Maybe millivolts =
        words.size() >= 3 && words.back().ends_with(':') ? parse_number(words[1]) : std::nullopt;
    if (!millivolts || line.starts_with(' ')) continue;
    state.millivolts[words[0]] = *millivolts;
    rails.push_back(*millivolts > 0 ? format("{} {} mV", words[0], *millivolts) : words[0] + " off");
  }
  state.facts["dvfs"] = join(rails, ", ");
}

// A row of frequencies in kHz, then a row of voltages for each band of temperature; ">" marks the present
// one.
void read_gpu_dvfs(const std::string& path, ClockState& state) {
  constexpr size_t kLabel = 11;
  const std::string text = read_word(path);
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::vector<double> khz = numbers_in(lines[0]);
  for (const std::string_view line : lines) {
    if (!line.starts_with('>') || line.size() <= kLabel) continue;
    const std::vector<double> millivolts = numbers_in(line.substr(kLabel));
    if (khz.empty() || millivolts.size() != khz.size()) continue;
    std::string band(line.substr(1, kLabel - 1));
    std::erase(band, ' ');
    state.facts["gpu_dvfs_t"] =
        format("at {} C, from {} mV for {} MHz to {} mV for {} MHz", band, millivolts.front(),
               khz.front() / 1e3, millivolts.back(), khz.back() / 1e3);
  }
}

// The clock tree of the TK1 and the first TX1 releases.
void read_clock_tree(const std::string& tree, ClockState& state) {
  if (!state.top_mhz) state.top_mhz = largest(tree + "/gbus/possible_rates", 1e-3);
  if (!state.top_mhz) state.top_mhz = read_value(tree + "/gbus/max", 1e-6);
  for (const std::string_view clock : {"override.gbus", "override.emc"}) {
    const Maybe forced = read_value(format("{}/{}/state", tree, clock));
    const Maybe mhz = read_value(format("{}/{}/rate", tree, clock), 1e-6);
    if (!forced || !mhz) continue;
    state.facts[std::string(clock)] = *forced != 0 ? format("forced to {:.0f} MHz", *mhz) : "off";
    if (*forced != 0 && clock.ends_with("gbus")) state.floor_mhz = state.ceiling_mhz = mhz;
  }
  read_dvfs(tree + "/dvfs", state);
  read_gpu_dvfs(tree + "/gpu_dvfs_t", state);
}

}  // namespace

ClockState read_clock_state(const Layout& layout) {
  ClockState state;
  if (const std::string& devfreq = layout.gpu_devfreq; !devfreq.empty()) {
    state.floor_mhz = read_value(devfreq + "/min_freq", 1e-6);
    state.ceiling_mhz = read_value(devfreq + "/max_freq", 1e-6);
    state.top_mhz = std::max(largest(devfreq + "/available_frequencies", 1e-6), state.ceiling_mhz);
    state.facts["governor"] = read_word(devfreq + "/governor");
  }
  read_clock_tree(layout.debug + "/clock", state);
  if (state.top_mhz <= 0) state.top_mhz.reset();
  state.facts["power_mode"] = power_mode(layout.root);
  std::string& pin = state.facts["to_pin_clocks"];
  if (state.floor_mhz && state.floor_mhz == state.ceiling_mhz) return state;
  if (layout.board == nullptr || layout.board->name != "TK1") {
    pin = "sudo jetson_clocks";
  } else if (state.top_mhz) {
    pin = format("sudo sh -c 'cd /sys/kernel/debug/clock/override.gbus; echo {:.0f} >rate; echo 1 >state'",
                 *state.top_mhz * 1e6);
  }
  return state;
}

}  // namespace gpuscope
