#include "views/json.h"

#include <nlohmann/json.hpp>

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr int kSchema = 1;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json value_of(const MaybeEstimate& estimate) { return estimate ? Json(estimate->value) : Json(); }
Json error_of(const MaybeEstimate& estimate) { return estimate ? Json(estimate->error) : Json(); }

Json activity_json(const Activity& activity) {
  Json json;
  for (const Share share : every<Share>()) json[std::string(name_of(share))] = or_null(activity[share]);
  return json;
}

template <class T>
Json list_of(const std::vector<T>& items, Json (*convert)(const T&)) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(convert(item));
  return list;
}

void add_energy(const DeviceSummary& device, Json& json) {
  json["power_w"]["mean"] = or_null(device.mean_w);
  json["power_w"]["peak"] = or_null(device.peak_w);
  json["power_w"]["limit"] = or_null(device.device.power_limit_w);
  const auto parts = [&](Json (*pick)(const MaybeEstimate&)) {
    Json figures;
    figures["total"] = pick(device.energy.total);
    for (const Part part : every<Part>())
      figures[std::string(name_of(part))] = pick(device.energy.parts[part]);
    return figures;
  };
  json["energy_j"] = parts(value_of);
  json["added_j"] = value_of(device.energy.added);
  json["energy_error_j"] = parts(error_of);
  json["energy_error_j"]["added"] = error_of(device.energy.added);
  for (const LevelKind kind : every<LevelKind>()) {
    const std::optional<Level>& level = device.levels[kind];
    json["levels_w"][std::string(name_of(kind))] = level ? Json(level->watts.value) : Json();
  }
}

void add_provenance(const DeviceSummary& device, Json& json) {
  json["gauges"] = Json::object();
  for (const auto& [name, gauge] : device.gauges) json["gauges"][name] = gauge.mean;
  json["info"] = device.info;
  json["sources"] = device.sources;
  json["bounds"] = device.bounds;
  json["unavailable"] = device.unavailable;
}

Json domain_json(const DeviceSummary& domain) {
  Json json;
  json["name"] = domain.device.name;
  json["scope"] = domain.device.scope;
  json["includes"] = Json::array();
  for (const std::string_view name : split(domain.device.includes, ',')) {
    if (!name.empty()) json["includes"].push_back(name);
  }
  add_energy(domain, json);
  add_provenance(domain, json);
  return json;
}

Json work_json(const WorkSummary& work) {
  Json json;
  json["name"] = work.name;
  json["full_name"] = work.full_name;
  json["kind"] = name_of(work.kind);
  json["device"] = work.device == kNoDevice ? Json() : Json(work.device);
  json["pid"] = work.pid;
  json["count"] = work.count;
  json["time_s"] = work.time_s;
  if (work.host_time_s) json["host_time_s"] = *work.host_time_s;
  if (work.mean_blocks) json["mean_blocks"] = *work.mean_blocks;
  json["activity"] = activity_json(work.activity);
  json["activity_error"] = or_null(work.activity_error);
  json["group"] = work.group;
  json["energy_j"]["total"] = value_of(work.total_j);
  json["energy_j"]["work"] = value_of(work.work_j);
  json["energy_error_j"]["total"] = error_of(work.total_j);
  json["energy_error_j"]["work"] = error_of(work.work_j);
  json["unavailable"] = work.unavailable;
  return json;
}

Json trace_json(const TraceSummary& trace) {
  Json json;
  json["device"] = trace.device;
  json["launches"] = trace.launches;
  json["span_s"] = trace.span_s;
  json["kernel_s"] = trace.kernel_s;
  json["copy_s"] = trace.copy_s;
  json["short_gaps_s"] = trace.short_gaps_s;
  json["overlap_s"] = trace.overlap_s;
  json["small_grid_share"] = or_null(trace.small_grid_share);
  json["resolved_share"] = or_null(trace.resolved_share);
  return json;
}

Json verdict_json(const Verdict& verdict) {
  Json json;
  json["gpu_used"] = name_of(verdict.gpu_used);
  json["stage"] = name_of(verdict.stage);
  json["busy_share"] = or_null(verdict.busy_share);
  json["cause"] = or_null(verdict.cause);
  json["evidence"] = verdict.evidence;
  json["fix"] = or_null(verdict.fix);
  return json;
}

Json finding_json(const Finding& finding) { return {{"id", finding.id}, {"text", finding.text}}; }

}  // namespace

Json as_json(Maybe value) { return or_null(value); }

Json as_json(const DeviceSummary& device) {
  if (device.device.kind == DeviceKind::domain) return domain_json(device);
  Json json;
  json["index"] = device.device.id;
  json["name"] = device.device.name;
  json["uuid"] = or_null(device.device.uuid);
  json["scope"] = or_null(device.device.scope);
  json["sm_count"] = or_null(device.device.sm_count);
  json["start_s"] = device.start_s;
  json["duration_s"] = device.duration_s;
  json["shared"] = or_null(device.shared);
  json["activity"] = activity_json(device.activity);
  json["own_activity"] = activity_json(device.own_activity);
  json["activity_while_busy"] = activity_json(device.activity_while_busy);
  add_energy(device, json);
  json["memory_bytes"]["peak"] = or_null(device.peak_memory_bytes);
  json["memory_bytes"]["own_peak"] = or_null(device.peak_own_memory_bytes);
  json["memory_bytes"]["total"] = or_null(device.device.memory_bytes);
  json["clock_mhz"]["mean"] = or_null(device.clock_mhz);
  json["clock_mhz"]["while_busy"] = or_null(device.busy_clock_mhz);
  json["clock_mhz"]["max"] = or_null(device.device.max_clock_mhz);
  json["clock_mhz"]["memory"] = or_null(device.memory_clock_mhz);
  json["seconds_at_mhz"] = Json::object();
  for (const auto& [mhz, seconds] : device.seconds_at_mhz)
    json["seconds_at_mhz"][std::to_string(mhz)] = seconds;
  json["temperature_c"] = or_null(device.temperature_c);
  json["throttle_reasons"] = device.throttle_reasons;
  add_provenance(device, json);
  return json;
}

Json as_json(const ProcessFigures& process) {
  Json json;
  json["device"] = process.device;
  json["pid"] = process.identity.pid;
  json["other_namespace"] = process.foreign;
  json["name"] = or_null(process.identity.name);
  json["user"] = or_null(process.identity.user);
  json["memory_bytes"] = or_null(process.memory_bytes);
  json["activity"] = activity_json(process.activity);
  json["power_w"] = or_null(process.watts);
  return json;
}

Json as_json(const Summary& summary) {
  Json json;
  json["schema"] = kSchema;
  json["mode"] = name_of(summary.session.mode);
  json["command"] = or_null(summary.session.command);
  json["host"] = or_null(summary.session.host);
  json["started_unix_s"] = summary.started_unix_ns ? Json(to_seconds(*summary.started_unix_ns)) : Json();
  json["exit_code"] = or_null(summary.exit_code);
  json["duration_s"] = summary.duration_s;
  json["verdict"] = verdict_json(summary.verdict);
  json["devices"] = list_of<DeviceSummary>(summary.devices, as_json);
  json["unused_devices"] = list_of<DeviceSummary>(summary.unused_devices, as_json);
  json["power_domains"] = list_of(summary.power_domains, domain_json);
  json["kernels"] = list_of(summary.kernels, work_json);
  json["ranges"] = list_of(summary.ranges, work_json);
  for (Json& range : json["ranges"]) range["kind"] = "range";
  json["traces"] = list_of(summary.traces, trace_json);
  json["findings"] = list_of(summary.findings, finding_json);
  json["data_loss"] = summary.data_loss;
  json["info"] = summary.info;
  json["unavailable"] = summary.unavailable;
  return json;
}

std::string json_text(const Json& value, bool one_line) {
  return value.dump(one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string summary_json(const Summary& summary) { return json_text(as_json(summary)); }

std::string snapshot_json(const Summary& summary, const std::vector<ProcessFigures>& processes) {
  Json json = as_json(summary);
  for (const char* key :
       {"command", "exit_code", "verdict", "unused_devices", "kernels", "ranges", "traces"}) {
    json.erase(key);
  }
  json["processes"] = list_of<ProcessFigures>(processes, as_json);
  return json_text(json);
}

std::string device_line(const DeviceSummary& device, const std::string& time) {
  Json json;
  json["time"] = or_null(time);
  json.update(as_json(device));
  json["start_s"] = device.start_s;
  json["duration_s"] = device.duration_s;
  // These concern a measured program or a whole run, and a row has neither.
  for (const char* key : {"own_activity", "activity_while_busy", "seconds_at_mhz", "gauges"}) {
    json.erase(key);
    for (const Share share : every<Share>()) json["unavailable"].erase(format("{}.{}", key, name_of(share)));
  }
  return json_text(json, true);
}

}  // namespace gpuscope
