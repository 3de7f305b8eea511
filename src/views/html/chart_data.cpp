#include "views/html/chart_data.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/trace/kernel_names.h"
#include "util/text.h"
#include "views/html/figures.h"
#include "views/json.h"

namespace gpuscope::html {
namespace {

constexpr size_t kLongestName = 48;
constexpr double kPerGibibyte = 1.0 / (1 << 30);

using Points = std::vector<TimelinePoint>;
using Figure = std::function<Maybe(const TimelinePoint&)>;

/// One chart. Values are whole numbers of a small step, which keeps the file small.
class Chart {
 public:
  Chart(const Points& points, std::string_view title, std::string_view unit, double scale, int decimals,
        Maybe top)
      : points_(points), scale_(scale * std::pow(10, decimals)) {
    json_ = {{"title", title}, {"unit", unit}, {"decimals", decimals}, {"series", Json::array()}};
    if (top) json_["top"] = *top * scale;
  }

  /// `colour` names a CSS variable. A figure that is never known is left out.
  Chart& line(std::string_view label, std::string_view colour, const Figure& figure,
              std::string_view kind = "line") {
    Json values = column(figure);
    added_ = std::ranges::any_of(values,
                                 [&](const Json& v) { return !v.is_null() && (kind != "area" || v != 0); });
    if (added_)
      json_["series"].push_back(
          {{"label", label}, {"colour", colour}, {"kind", kind}, {"values", std::move(values)}});
    return *this;
  }
  /// Gives the last line the extreme of each step.
  Chart& extreme(std::string_view label, const Figure& figure, bool wanted = true) {
    if (added_ && wanted) json_["series"].back()["extreme"] = {{"label", label}, {"values", column(figure)}};
    return *this;
  }
  void add_to(Json& charts) {
    if (!json_["series"].empty()) charts.push_back(std::move(json_));
  }

 private:
  Json column(const Figure& figure) const {
    Json values = Json::array();
    for (const TimelinePoint& point : points_) {
      const Maybe value = figure(point);
      values.push_back(value ? Json(std::llround(*value * scale_)) : Json());
    }
    return values;
  }

  const Points& points_;
  double scale_;
  Json json_;
  bool added_ = false;
};

void add_activity(Json& charts, const Points& points, std::string_view title,
                  std::initializer_list<Share> shares, bool reduced) {
  Chart chart(points, title, "%", 100, 1, 1.0);
  for (const Share share : shares) {
    chart.line(describe(share).label, name_of(share), [=](const auto& p) { return p.activity[share]; })
        .extreme(
            "peak", [=](const auto& p) { return p.peak_activity[share]; }, reduced);
  }
  chart.add_to(charts);
}

void add_power(Json& charts, const Points& points, const DeviceSummary& device, const Session& session) {
  const bool domain = device.device.kind == DeviceKind::domain;
  const Maybe limit = device.device.power_limit_w;
  std::string title = domain ? "Power of " + printable(device.device.name) : "Power";
  if (limit) title += format(" (limit {:.0f} W)", *limit);
  Chart chart(points, title, "W", 1, device.peak_w < 100 ? 3 : 1, limit);
  for (const Part part : every<Part>()) {
    if (!domain)
      chart.line(
          describe_part(part, device.device, session).label, name_of(part),
          [=](const auto& p) { return p.watts[part]; }, "area");
  }
  chart.line("total", "total", &TimelinePoint::mean_w).extreme("peak", &TimelinePoint::peak_w).add_to(charts);
}

Json device_data(const DeviceSummary& device, const Session& session, const Points& points, bool reduced) {
  Json charts = Json::array();
  add_activity(charts, points, "How much of the GPU", {Share::busy, Share::sm, Share::occupancy}, reduced);
  add_activity(charts, points, "Which part",
               {Share::tensor, Share::fp32, Share::fp64, Share::fp16, Share::integer, Share::dram}, reduced);
  add_power(charts, points, device, session);
  Chart(points, "Clocks", "MHz", 1, 0, device.device.max_clock_mhz)
      .line("GPU", "sm", &TimelinePoint::clock_mhz)
      .extreme("lowest", &TimelinePoint::lowest_clock_mhz, reduced)
      .line("memory", "dram", &TimelinePoint::memory_clock_mhz)
      .add_to(charts);
  Chart(points, "Memory in use", "GiB", kPerGibibyte, 2, device.device.memory_bytes)
      .line("all", "dram", &TimelinePoint::peak_memory_bytes)
      .line("yours", "work", &TimelinePoint::peak_own_memory_bytes)
      .add_to(charts);
  Chart(points, "Temperature", "°C", 1, 0, std::nullopt)
      .line("GPU", "fp64", &TimelinePoint::peak_temperature_c)
      .add_to(charts);

  Json edges = Json::array();
  for (const TimelinePoint& point : points) edges.push_back(std::llround(1e3 * point.start_s));
  if (!points.empty()) edges.push_back(std::llround(1e3 * points.back().end_s));
  return {{"id", device.device.id},
          {"domain", device.device.kind == DeviceKind::domain},
          {"edges_ms", std::move(edges)},
          {"charts", std::move(charts)}};
}

Json lane_data(const Lanes& lanes) {
  Json list = Json::array();
  std::map<int64_t, bool> is_range;
  for (const auto& [key, spans] : lanes.all()) {
    Json numbers = Json::array();
    for (const Span& span : spans) {
      for (const int64_t number : {span.start, span.end - span.start, span.covered, span.count, span.name}) {
        numbers.push_back(number);
      }
      is_range[span.name] = key.device == kNoDevice;
    }
    list.push_back({{"device", key.device},
                    {"pid", key.pid},
                    {"id", key.thread_or_stream},
                    {"depth", key.depth},
                    {"spans_ns", std::move(numbers)}});
  }
  Json names = Json::array();
  for (const auto& [id, range] : is_range) {
    const std::string text = lanes.name(id);
    names.push_back(Json::array({id, shortened(range ? text : short_name(demangled(text)), kLongestName)}));
  }
  return {{"list", std::move(list)}, {"names", std::move(names)}};
}

}  // namespace

std::string chart_data(const Summary& summary, const Analyzer& analyzer, const Timeline& timeline,
                       const Lanes& lanes) {
  Json devices = Json::array();
  for (const auto* group : {&summary.devices, &summary.power_domains}) {
    for (const DeviceSummary& device : *group) {
      const Points points = timeline.points(device.device.id, analyzer);
      if (!points.empty())
        devices.push_back(device_data(device, summary.session, points, timeline.reduced()));
    }
  }
  return json_text({{"devices", std::move(devices)}, {"lanes", lane_data(lanes)}}, true);
}

}  // namespace gpuscope::html
