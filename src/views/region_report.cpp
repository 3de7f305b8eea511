#include "views/region_report.h"

#include <nlohmann/json.hpp>
#include <set>

#include "util/text.h"
#include "views/json.h"

namespace gpuscope {
namespace {

// Activity that may be off by more than this is marked.
constexpr double kRoughActivity = 0.1;

std::string first_reason(const DeviceSummary& figures, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto found = figures.unavailable.find(key); found != figures.unavailable.end())
      return found->second;
  }
  return "";
}

void add_figures(std::vector<std::string>& row, std::set<std::string>& notes, const RegionDevice& device,
                 const TextStyle& style) {
  const DeviceSummary& figures = device.figures;
  const bool rough = device.activity_error > kRoughActivity;
  const bool own = figures.own_activity[Share::busy].has_value();
  for (const Share share : {Share::busy, Share::tensor, Share::cuda_cores, Share::dram}) {
    const Maybe value = own ? figures.own_activity[share] : figures.activity[share];
    row.push_back((rough && value ? "~" : "") + percent_text(value));
  }
  row.push_back(joules_text(figures.energy.added, style));
  row.push_back(joules_text(figures.energy.total, style));
  if (rough) notes.insert("~ The region is short beside the activity readings. Counters give finer ones.");
  if (!own && figures.shared != false)
    notes.insert("Activity is the whole device's, other processes included.");
  if (const std::string why = why_no_activity(figures); !why.empty())
    notes.insert("Missing activity: " + why);
  if (const std::string why = why_no_energy(figures); !why.empty()) notes.insert("Missing energy: " + why);
}

Json region_json(const RegionSummary& region) {
  Json json{{"name", region.name},
            {"timing", name_of(region.timing)},
            {"device", nullptr},
            {"count", region.count},
            {"time_s", region.seconds}};
  const std::optional<RegionDevice> device = choose_devices(region.devices, kNoDevice);
  if (!device) return json;
  const Json figures = as_json(device->figures);
  if (region.device) json["device"] = *region.device;
  json["activity_error"] = device->activity_error;
  for (const char* key : {"shared", "activity", "own_activity", "power_w", "energy_j", "added_j",
                          "energy_error_j", "sources", "bounds", "unavailable"}) {
    json[key] = figures.at(key);
  }
  return json;
}

}  // namespace

std::string why_no_activity(const DeviceSummary& figures) {
  return first_reason(figures, {"activity.busy", "activity.tensor", "activity.cuda_cores"});
}

std::string why_no_energy(const DeviceSummary& figures) {
  return first_reason(figures, {"energy_j.total", "added_j"});
}

std::string regions_text(const std::vector<RegionSummary>& regions, const std::string& no_gpus,
                         const TextStyle& style) {
  std::vector<std::vector<std::string>> rows{
      {"region", "count", "time", "busy", "tensor", "CUDA cores", "memory", "added", "board total"}};
  std::set<std::string> notes;
  for (const RegionSummary& region : regions) {
    const bool stamped = region.timing == Timing::stamp_only;
    std::vector<std::string>& row = rows.emplace_back();
    row = {shortened(region.name, 40) + (stamped ? " (stamp only)" : ""), std::to_string(region.count),
           seconds_text(region.seconds)};
    if (const auto device = choose_devices(region.devices, kNoDevice))
      add_figures(row, notes, *device, style);
    row.resize(rows.front().size(), "-");
    if (stamped)
      notes.insert("A stamp-only region holds what ran meanwhile, not the kernels that it launched.");
  }
  if (!no_gpus.empty()) notes.insert("Only time was measured: " + no_gpus);
  std::string text = table(rows, "lrrrrrrrr", 0);
  for (const std::string& note : notes) text += paragraph(printable(note), 0, style);
  return text;
}

std::string regions_json(const Summary& summary, const std::vector<RegionSummary>& regions) {
  Json json = as_json(summary);
  json["ranges"] = Json::array();
  for (const RegionSummary& region : regions) json["ranges"].push_back(region_json(region));
  return json_text(json);
}

}  // namespace gpuscope
