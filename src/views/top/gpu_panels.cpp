#include "views/top/gpu_panels.h"

#include <algorithm>

#include "util/text.h"
#include "views/device_text.h"
#include "views/top/facts.h"
#include "views/units.h"

namespace gpuscope::top {
namespace {

constexpr int kLabelWidth = 19;
constexpr int kShortestTitle = 9;
constexpr int kValueWidth = 4;  // "100%"
constexpr int kNarrowestPanel = 78;
constexpr int kNarrowestCell = 14;
constexpr int kPanelGap = 3;
constexpr int kTallestGraph = 6;
constexpr int kTallestStrip = 3;
constexpr int kTickColumns = 15;

struct Curve {
  Share share;
  Ink ink;
  std::string_view label;
  std::string_view heading;
};

constexpr std::array<Curve, 5> kCurves{{
    {Share::busy, Ink::busy, describe(Share::busy).label, "busy"},
    {Share::sm, Ink::sm, describe(Share::sm).label, "SMs"},
    {Share::tensor, Ink::tensor, describe(Share::tensor).label, "tensor"},
    {Share::cuda_cores, Ink::cuda_cores, describe(Share::cuda_cores).label, "CUDA"},
    {Share::dram, Ink::dram, "mem bandwidth", "mem bw"},
}};

/// What every form of drawing needs.
struct Scene {
  Canvas& canvas;
  size_t zoom;
  double column_s;
  std::vector<const LiveDevice*> gpus;
  std::vector<Curve> curves;  // Those that some GPU has.

  void share_graph(const Box& box, const std::vector<HistoryPoint>& points, const Curve& curve) const {
    std::vector<Maybe> shares;
    shares.reserve(points.size());
    for (const HistoryPoint& point : points) shares.push_back(point.activity[curve.share]);
    canvas.graph(box, shares, curve.ink);
  }

  void power_graph(const Box& box, const LiveDevice& device, Maybe top) const {
    std::vector<Maybe> shares;
    for (const HistoryPoint& point : device.history.recent(zoom, std::max(box.width, 0))) {
      shares.push_back(point.watts && top > 0 ? Maybe(*point.watts / *top) : std::nullopt);
    }
    canvas.graph(box, shares, Ink::power);
  }
};

std::string share_text(const DeviceSummary& gpu, Share share) { return percent_text(gpu.activity[share]); }

/// Name on the left, facts on the right.
void draw_title(const Scene& scene, const Box& box, const DeviceSummary& gpu, bool with_power) {
  Canvas& canvas = scene.canvas;
  const std::string title = device_title(gpu.device);
  if (const std::string reason = why_silent(gpu); !reason.empty()) {
    canvas.put(canvas.put(box.x, box.y, title, Ink::strong) + 2, box.y, reason, Ink::warning, box.right());
    return;
  }
  const int x = box.x + kShortestTitle;
  const std::vector<Fact> facts = state_facts(gpu, with_power, canvas.unicode(), box.width >= 110);
  int end = box.right();
  for (auto fact = facts.rbegin(); fact != facts.rend() && end - canvas.measure(fact->text) >= x; ++fact) {
    end = canvas.put_before(end, box.y, fact->text, fact->ink) - 2;
  }
  canvas.put(box.x, box.y, title, Ink::strong, end);
}

/// Puts a label and a value on the bottom row of `box`, and returns the room left for their graph.
Box labelled(Canvas& canvas, const Box& box, std::string_view label, const std::string& value, Ink ink) {
  const int start = canvas.put_before(box.x + kLabelWidth, box.bottom() - 1, value, Ink::strong);
  canvas.put(box.x + 1, box.bottom() - 1, label, ink, start - 1);
  return {box.x + kLabelWidth + 1, box.y, box.width - kLabelWidth - 1, box.height};
}

void draw_axis(const Scene& scene, const Box& box) {
  scene.canvas.put_before(box.right(), box.y, "now", Ink::faint);
  for (int back = kTickColumns; back <= box.width; back += kTickColumns) {
    scene.canvas.put(box.right() - back, box.y,
                     "-" + span_text(back * scene.column_s, kTickColumns * scene.column_s), Ink::faint);
  }
}

/// A title, a graph under another for each figure, and a time axis.
void draw_panel(const Scene& scene, Box box, const LiveDevice& gpu, int graph_height) {
  draw_title(scene, box, gpu.latest, false);
  Box row{box.x, box.y + 1, box.width, graph_height};
  const std::vector<HistoryPoint> points = gpu.history.recent(scene.zoom, box.width);
  for (const Curve& curve : scene.curves) {
    scene.share_graph(
        labelled(scene.canvas, row, curve.label, share_text(gpu.latest, curve.share), curve.ink), points,
        curve);
    row.y += graph_height;
  }
  const Box graph = labelled(scene.canvas, row, "power", power_text(gpu.latest), Ink::power);
  const Maybe limit = gpu.latest.device.power_limit_w;
  scene.power_graph(graph, gpu, limit ? limit : gpu.history.highest_watts());
  draw_axis(scene, {graph.x, graph.bottom(), graph.width, 1});
}

/// Returns the rows used, or 0 if panels do not fit.
int draw_panels(const Scene& scene, const Box& box) {
  const int count = static_cast<int>(scene.gpus.size());
  const int graphs = static_cast<int>(scene.curves.size()) + 1;
  const auto ranks = [&](int columns) { return (count + columns - 1) / columns; };
  const auto graph_height = [&](int columns) {
    return std::min(kTallestGraph, (box.height / ranks(columns) - 2) / graphs);
  };
  int columns = 1;
  for (int more = 2; more <= count && more * (kNarrowestPanel + kPanelGap) <= box.width + kPanelGap; ++more) {
    if (graph_height(more) > graph_height(columns)) columns = more;
  }
  if (graph_height(columns) < 1) return 0;
  const int width = (box.width + kPanelGap) / columns;
  const int height = graph_height(columns) * graphs + 2;
  for (int i = 0; i < count; ++i) {
    const Box place{i % columns * width, box.y + i / columns * height, width - kPanelGap, height};
    draw_panel(scene, place, *scene.gpus[i], graph_height(columns));
  }
  return ranks(columns) * height;
}

/// Each figure's value and graph, side by side; without a GPU, their headings.
void draw_strip(const Scene& scene, const Box& box, const LiveDevice* gpu) {
  const int width = (box.width + 1) / std::max<int>(1, scene.curves.size());
  const auto points = gpu != nullptr ? gpu->history.recent(scene.zoom, width) : std::vector<HistoryPoint>();
  int x = box.x;
  // In narrow cells the percent sign moves to the heading.
  const bool narrow = width < kNarrowestCell;
  const int value_width = kValueWidth - narrow;
  for (const Curve& curve : scene.curves) {
    if (gpu == nullptr) {
      scene.canvas.put(x, box.y, narrow ? format("{} %", curve.heading) : std::string(curve.label),
                       curve.ink);
    } else {
      std::string value = share_text(gpu->latest, curve.share);
      if (narrow && value.ends_with('%')) value.pop_back();
      scene.canvas.put_before(x + value_width, box.bottom() - 1, value);
      scene.share_graph({x + value_width + 1, box.y, width - value_width - 2, box.height}, points, curve);
    }
    x += width;
  }
}

/// A title and a strip for each GPU. Returns the rows used, or 0 if they do not fit.
int draw_strips(const Scene& scene, const Box& box) {
  const int height = std::min<int>(kTallestStrip + 2, box.height / scene.gpus.size());
  if (height < 3) return 0;
  draw_strip(scene, {1, box.y, box.width - 1, 1}, nullptr);
  int y = box.y + 1;
  for (const LiveDevice* gpu : scene.gpus) {
    draw_title(scene, {0, y, box.width, 1}, gpu->latest, true);
    draw_strip(scene, {1, y + 1, box.width - 1, height - 2}, gpu);
    y += height;
  }
  return y - box.y - 1;
}

/// One row for each GPU. Returns the rows used.
int draw_table(const Scene& scene, const Box& box) {
  Canvas& canvas = scene.canvas;
  constexpr std::array kWidths{8, 5, 3, 8, 6};
  const int strip_width = box.width - 35;
  const auto draw_cells = [&](int y, const std::array<std::string, kWidths.size()>& cells, Ink ink,
                              Ink last) {
    int end = 4 + strip_width;
    for (size_t i = 0; i < cells.size(); ++i) {
      canvas.put_before(end += kWidths[i], y, cells[i], i + 1 == cells.size() ? last : ink);
    }
  };
  canvas.put(0, box.y, "GPU", Ink::faint);
  draw_strip(scene, {4, box.y, strip_width, 1}, nullptr);
  draw_cells(box.y, {"watts", "MHz", canvas.unicode() ? "°C" : "C", "GiB", "limit"}, Ink::faint, Ink::faint);
  int y = box.y + 1;
  for (const LiveDevice* gpu : scene.gpus) {
    if (y + 1 >= box.bottom() && gpu != scene.gpus.back()) {
      const size_t hidden = scene.gpus.size() - (y - box.y - 1);
      canvas.put(4, y++, format("{} more: pick one with the arrow keys", hidden), Ink::faint);
      break;
    }
    canvas.put_before(3, y, std::to_string(gpu->latest.device.id), Ink::strong);
    if (const std::string reason = why_silent(gpu->latest); !reason.empty()) {
      canvas.put(4, y++, reason, Ink::warning);
      continue;
    }
    draw_strip(scene, {4, y, strip_width, 1}, gpu);
    draw_cells(y++, table_cells(gpu->latest), Ink::plain, Ink::warning);
  }
  return y - box.y;
}

/// Names the graphs that no GPU has, and says why.
std::string missing_curves(const Scene& scene) {
  std::vector<std::string> labels;
  std::string reason;
  for (const Curve& curve : kCurves) {
    if (std::ranges::find(scene.curves, curve.share, &Curve::share) != scene.curves.end()) continue;
    labels.emplace_back(curve.label);
    const TextByKey& reasons = scene.gpus.front()->latest.unavailable;
    if (reason.empty()) reason = text_at(reasons, format("activity.{}", name_of(curve.share)));
  }
  return labels.empty() ? "" : format("No {}: {}", join(labels, ", "), reason);
}

std::vector<Fact> footnotes(const Scene& scene, const LiveState& state, int width) {
  std::vector<Fact> lines;
  if (scene.gpus.size() == 1) {
    for (std::string& line : gauge_lines(scene.gpus.front()->latest, width))
      lines.push_back({std::move(line)});
  }
  const auto add = [&](const std::string& text) {
    for (std::string& line : wrapped(text, width)) lines.push_back({std::move(line), Ink::faint});
  };
  if (const auto found = state.unavailable.find("counters"); found != state.unavailable.end()) {
    add("No counters: " + found->second);
  }
  if (!scene.gpus.empty() && scene.curves.size() < kCurves.size()) add(missing_curves(scene));
  return lines;
}

}  // namespace

int draw_devices(Canvas& canvas, const Box& box, const LiveState& state, const Controls& controls) {
  Scene scene{canvas, controls.zoom, to_seconds(state.interval) * kZoomSteps[controls.zoom], {}, {}};
  for (const auto& [id, gpu] : state.gpus) {
    if (controls.gpu.value_or(id) == id) scene.gpus.push_back(&gpu);
  }
  for (const Curve& curve : kCurves) {
    // Most figures are rates, which the first instants cannot have yet.
    const auto has = [&](const LiveDevice* gpu) {
      return state.elapsed_s < 1 || gpu->history.has(curve.share);
    };
    if (std::ranges::any_of(scene.gpus, has)) scene.curves.push_back(curve);
  }
  const std::vector<Fact> notes = footnotes(scene, state, box.width - 1);
  const int spare = std::max<int>(
      0, box.height - (scene.gpus.size() == 1 ? 3 + scene.curves.size() : 1 + scene.gpus.size()));
  const int domain_rows = std::min<int>(state.domains.size(), spare);
  const int note_rows = std::min<int>(notes.size(), spare - domain_rows);

  int y = box.y;
  if (!scene.gpus.empty()) {
    const Box room{0, y, box.width, box.height - domain_rows - note_rows};
    int used = draw_panels(scene, room);
    if (used == 0) used = draw_strips(scene, room);
    y += used > 0 ? used : draw_table(scene, room);
  }
  Maybe top;  // One scale, so that rails can be compared.
  for (const auto& [id, domain] : state.domains) keep_peak(top, domain.history.highest_watts());
  auto domain = state.domains.begin();
  for (int i = 0; i < domain_rows; ++i, ++domain) {
    const DeviceSummary& latest = domain->second.latest;
    const Box graph =
        labelled(canvas, {0, y++, box.width, 1}, latest.device.name, watts_text(latest.mean_w), Ink::power);
    scene.power_graph(graph, domain->second, top);
  }
  for (int i = 0; i < note_rows; ++i) canvas.put(1, y++, notes[i].text, notes[i].ink);
  return y - box.y;
}

}  // namespace gpuscope::top
