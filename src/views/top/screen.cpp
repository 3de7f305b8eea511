#include "views/top/screen.h"

#include <algorithm>

#include "util/text.h"
#include "views/top/gpu_panels.h"
#include "views/top/process_table.h"

namespace gpuscope::top {
namespace {

constexpr int kLeastWidth = 60;
constexpr int kLeastHeight = 8;

using Term = std::pair<std::string_view, std::string_view>;

void draw_header(Canvas& canvas, const LiveState& state, const Controls& controls,
                 const std::string& status) {
  const double column_s = to_seconds(state.interval) * kZoomSteps[controls.zoom];
  int end = canvas.put_before(canvas.width(), 0, span_text(column_s, column_s) + " per column", Ink::faint);
  if (controls.paused) end = canvas.put_before(end - 2, 0, " PAUSED ", Ink::banner);
  int x = canvas.put(0, 0, "gpuscope", Ink::strong) + 2;
  std::vector<std::string> parts{status, state.session.host};
  if (!state.gpus.empty() && !state.gpus.begin()->second.latest.device.driver.empty()) {
    parts.push_back("driver " + state.gpus.begin()->second.latest.device.driver);
  }
  for (const auto& [name, text] : state.info) parts.push_back(format("{}: {}", name, text));
  for (const std::string& part : parts) {
    const bool fits = &part == &parts.front() || x + canvas.measure(part) < end;
    if (!part.empty() && fits) x = canvas.put(x, 0, part, Ink::plain, end - 1) + 2;
  }
}

void draw_footer(Canvas& canvas, const Controls& controls) {
  const int y = canvas.height() - 1;
  int x = 0;
  const auto add = [&](std::string_view keys, std::string_view action) {
    if (x + canvas.measure(keys) + 1 + canvas.measure(action) > canvas.width()) return;
    x = canvas.put(canvas.put(x, y, keys, Ink::strong) + 1, y, action, Ink::faint) + 2;
  };
  if (controls.typing || !controls.filter.empty()) {
    x = canvas.put(0, y, format("filter: {}{}", controls.filter, controls.typing ? "_" : ""), Ink::warning) +
        2;
    if (controls.typing) add("Enter", "keep");
    add("Esc", "clear");
    if (controls.typing) return;
  }
  add("q", "quit");
  add("?", "help");
  controls.gpu ? add("a", "all GPUs") : add("0-9", "one GPU");
  add("+ -", "zoom");
  add("s", "sort");
  add("/", "filter");
  add("space", controls.paused ? "resume" : "pause");
}

void draw_help(Canvas& canvas) {
  constexpr std::array<Term, 8> kKeys{{
      {"0-9, arrows", "Show one GPU, larger; a or Esc shows all"},
      {"+ -", "Zoom time in and out"},
      {"s, S, r", "Sort by the next or the previous column; reverse"},
      {"/", "Filter processes by pid, user or command"},
      {"up, down", "Scroll the processes"},
      {"space", "Pause"},
      {"q", "Quit"},
      {},
  }};
  constexpr std::array<Term, 11> kTerms{{
      {"busy", "Time that some kernel ran, however small (nvidia-smi's figure)"},
      {"SMs active", describe(Share::sm).meaning},
      {"tensor cores", describe(Share::tensor).meaning},
      {"CUDA cores", describe(Share::cuda_cores).meaning},
      {"mem bandwidth", describe(Share::dram).meaning},
      {"limit", "Why the clock is held down: power cap, heat, brake, hardware"},
      {"graphs", "0 to 100%, or to the power limit; a blank is no reading"},
      {},
      {"POWER", "A process's work, and its part of the open context"},
      {"ENERGY", "The same, summed since this view first saw the process"},
      {"STATE", "Working, or how long it has been seen idle, holding memory"},
  }};
  int y = 0;
  for (const std::span<const Term> terms : {std::span<const Term>(kKeys), std::span<const Term>(kTerms)}) {
    for (const auto& [term, meaning] : terms) {
      canvas.put(0, ++y, term, Ink::strong);
      canvas.put(16, y, meaning);
    }
  }
  canvas.put(0, y + 2, "Any key goes back.", Ink::faint);
}

}  // namespace

void draw_screen(Canvas& canvas, const LiveState& state, Controls& controls, const std::string& status) {
  if (canvas.width() < kLeastWidth || canvas.height() < kLeastHeight) {
    canvas.put(0, 0, format("Needs {}x{}; q quits", kLeastWidth, kLeastHeight));
    return;
  }
  if (controls.help) return draw_help(canvas);
  draw_header(canvas, state, controls, status);
  draw_footer(canvas, controls);
  if (state.gpus.empty() && state.domains.empty()) return;

  // The room kept for processes does not follow their number, so the graphs hold still as they come and go.
  const int rows = canvas.height() - 2;
  const int gpus = controls.gpu ? 1 : static_cast<int>(state.gpus.size());
  const bool integrated =
      gpus == 1 && state.gpus.begin()->second.latest.device.kind == DeviceKind::integrated;
  const int kept = integrated && state.processes.empty()
                       ? 2
                       : std::max(std::min({gpus + 2, rows / 2, std::max(3, rows - gpus - 1)}), rows / 4);
  int y = 1 + draw_devices(canvas, {0, 1, canvas.width(), rows - kept}, state, controls);
  if (rows - y > std::max<int>(3, state.processes.size())) ++y;
  draw_processes(canvas, {0, y, canvas.width(), rows + 1 - y}, state, controls);
}

}  // namespace gpuscope::top
