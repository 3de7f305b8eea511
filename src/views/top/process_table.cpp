#include "views/top/process_table.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "util/text.h"
#include "views/units.h"

namespace gpuscope::top {
namespace {

// A pause between two steps of a loop is no news.
constexpr double kIdleAfter_s = 2;
constexpr double kWasteful_s = 60;
constexpr int kWidestUser = 10;

using Rows = std::vector<const ProcessFigures*>;

std::string command_of(const ProcessFigures& process, bool wide) {
  if (process.foreign) return "(outside this container)";
  const std::string& command = process.identity.command;
  if (command.empty()) return process.identity.name.empty() ? "-" : process.identity.name;
  // Folders would fill the column before the names of the program and its script showed.
  std::vector<std::string> words;
  for (const std::string_view word : split(command, ' ')) {
    const bool path = word.starts_with('/') && !word.ends_with('/') && (words.empty() || !wide);
    words.emplace_back(path ? word.substr(word.rfind('/') + 1) : word);
  }
  return join(words, " ");
}

std::string state_of(const ProcessFigures& process, bool wide) {
  if (!process.activity[Share::busy]) return "unknown";
  if (process.idle_s < kIdleAfter_s && process.activity_s[Share::busy] > 0) return "working";
  const double unit = process.idle_s >= 7200 ? 3600 : process.idle_s >= 60 ? 60 : 1;
  const std::string span = span_text(std::floor(process.idle_s / unit) * unit, unit);
  return wide ? "holding memory, idle for " + span : "idle " + span;
}

Maybe joules_of(const ProcessFigures& process) {
  return process.joules ? Maybe(process.joules->value) : std::nullopt;
}

bool largest_first(Order order) { return order >= Order::memory && order <= Order::state; }

bool less(Order order, const ProcessFigures& a, const ProcessFigures& b) {
  switch (order) {
    case Order::gpu:
      return a.device < b.device;
    case Order::pid:
      return a.identity.pid < b.identity.pid;
    case Order::user:
      return a.identity.user < b.identity.user;
    case Order::memory:
      return a.memory_bytes < b.memory_bytes;
    case Order::busy:
      return a.activity[Share::busy] < b.activity[Share::busy];
    case Order::power:
      return a.watts < b.watts;
    case Order::energy:
      return joules_of(a) < joules_of(b);
    case Order::state:
      return a.idle_s < b.idle_s;
    case Order::command:
      return command_of(a, false) < command_of(b, false);
  }
  return false;
}

Rows chosen(const LiveState& state, const Controls& controls, bool descending) {
  Rows rows;
  for (const ProcessFigures& process : state.processes) {
    const ProcessIdentity& who = process.identity;
    const std::string text = format("{} {} {} {}", who.pid, who.user, who.name, who.command);
    if (controls.gpu.value_or(process.device) != process.device) continue;
    if (strcasestr(text.c_str(), controls.filter.c_str()) != nullptr) rows.push_back(&process);
  }
  std::ranges::stable_sort(rows, [&](const auto* a, const auto* b) {
    return descending ? less(controls.order, *b, *a) : less(controls.order, *a, *b);
  });
  return rows;
}

struct Column {
  std::string title;
  int least_width;  // Columns that hold still are easier to read than tight ones.
  bool numeric;
  std::function<std::string(const ProcessFigures&)> cell;
};

Column share_column(std::string title, Share share) {
  return {std::move(title), 5, true, [share](const auto& p) { return percent_text(p.activity[share]); }};
}

std::vector<Column> columns_for(const Canvas& canvas, const Rows& rows) {
  const auto title = [](Order order) { return std::string(name_of(order)); };
  const bool wide = canvas.width() >= 140;
  const TextStyle style{.unicode = canvas.unicode()};
  std::vector<Column> columns{
      {title(Order::gpu), 3, true, [](const auto& p) { return std::to_string(p.device); }},
      {title(Order::pid), 5, true, [](const auto& p) { return std::to_string(p.identity.pid); }},
      {title(Order::user), 4, false,
       [](const auto& p) { return p.identity.user.empty() ? "-" : shortened(p.identity.user, kWidestUser); }},
      {title(Order::memory), 8, true, [](const auto& p) { return bytes_text(p.memory_bytes); }},
      share_column(title(Order::busy), Share::busy)};
  const auto has_pipes = [](const ProcessFigures* p) { return p->activity[Share::tensor].has_value(); };
  if (canvas.width() >= 110 && std::ranges::any_of(rows, has_pipes)) {
    columns.insert(columns.end(),
                   {share_column("TENSOR", Share::tensor), share_column("CUDA", Share::cuda_cores),
                    share_column("MEM BW", Share::dram)});
  }
  columns.insert(
      columns.end(),
      {{title(Order::power), 6, true, [](const auto& p) { return watts_text(p.watts); }},
       {title(Order::energy), 7, true,
        [=](const auto& p) { return wide ? joules_text(p.joules, style) : joules_text(joules_of(p)); }},
       {title(Order::state), 7, false, [=](const auto& p) { return state_of(p, wide); }},
       {title(Order::command), 7, false, [=](const auto& p) { return command_of(p, wide); }}});
  return columns;
}

std::string why_empty(const LiveState& state, const Controls& controls) {
  if (!controls.filter.empty()) return format("No process matches \"{}\".", controls.filter);
  for (const auto& [id, gpu] : state.gpus) {
    const auto reason = gpu.latest.unavailable.find("shared");
    if (controls.gpu.value_or(id) == id && reason != gpu.latest.unavailable.end()) {
      return "No process list: " + reason->second;
    }
  }
  return controls.gpu ? "No process is using this GPU." : "No process is using a GPU.";
}

std::string why_no_power(const LiveState& state, const Rows& rows) {
  for (const ProcessFigures* process : rows) {
    const auto gpu = state.gpus.find(process->device);
    if (process->watts || gpu == state.gpus.end()) continue;
    const TextByKey& reasons = gpu->second.latest.unavailable;
    if (const auto reason = reasons.find("energy_j.idle"); reason != reasons.end()) return reason->second;
  }
  return {};
}

Ink ink_of(const Column& column, const ProcessFigures& process) {
  if (column.title != name_of(Order::state) || !process.activity[Share::busy]) return Ink::plain;
  return process.idle_s >= kWasteful_s ? Ink::warning : Ink::plain;
}

}  // namespace

void draw_processes(Canvas& canvas, const Box& box, const LiveState& state, Controls& controls) {
  if (box.height < 2) return;
  const bool descending = largest_first(controls.order) != controls.reversed;
  const Rows all = chosen(state, controls, descending);
  const int count = static_cast<int>(all.size());
  const int room = box.height - 1;
  controls.scroll = std::clamp(controls.scroll, 0, std::max(0, count - room));
  const Rows rows(all.begin() + controls.scroll, all.begin() + std::min(count, controls.scroll + room));

  canvas.put(0, box.y, std::string(box.width, ' '), Ink::banner);
  int x = 0;
  for (const Column& column : columns_for(canvas, rows)) {
    std::vector<std::string> cells;
    int width = std::max(column.least_width, canvas.measure(column.title));
    for (const ProcessFigures* process : rows) {
      width = std::max(width, canvas.measure(cells.emplace_back(column.cell(*process))));
    }
    const auto place = [&](const std::string& text) {
      return column.numeric ? x + width - canvas.measure(text) : x;
    };
    const int after = canvas.put(place(column.title), box.y, column.title, Ink::banner);
    if (column.title == name_of(controls.order)) {
      canvas.put(after, box.y, canvas.unicode() ? (descending ? "▼" : "▲") : (descending ? "v" : "^"),
                 Ink::banner);
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      canvas.put(place(cells[i]), box.y + 1 + i, cells[i], ink_of(column, *rows[i]));
    }
    x += width + (box.width >= 100 ? 2 : 1);
  }
  if (rows.empty()) canvas.put(1, box.y + 1, why_empty(state, controls), Ink::faint);
  const std::string no_power = why_no_power(state, rows);
  if (count < room && !no_power.empty()) {
    const std::vector<std::string> lines = wrapped("POWER is unknown: " + no_power, box.width - 1);
    for (int i = 0; i < std::min<int>(room - count, lines.size()); ++i)
      canvas.put(1, box.y + 1 + count + i, lines[i], Ink::faint);
  }
  if (count > room) {
    const std::string part = format(" {}-{} of {}", controls.scroll + 1, controls.scroll + room, count);
    canvas.put_before(box.right(), box.y, part, Ink::banner);
  }
}

}  // namespace gpuscope::top
