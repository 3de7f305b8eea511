#include "views/rows.h"

#include "util/text.h"
#include "views/json.h"
#include "views/units.h"

namespace gpuscope {
namespace {

constexpr const char* kTableLayout =
    "{:<10} {:>5} {:>5} {:>5} {:>7} {:>5} {:>5} {:>5} {:>7} {:>7} {:>9} {:>5} {:>4}  {}";

using Cells = std::vector<std::pair<std::string, std::string>>;

std::string number(Maybe value, int decimals) { return value ? format("{:.{}f}", *value, decimals) : ""; }

std::string joules(const MaybeEstimate& estimate) { return estimate ? number(estimate->value, 3) : ""; }

std::string label_of(const Device& device) {
  return device.kind == DeviceKind::domain ? device.name : std::to_string(device.id);
}

/// When the row ends: local time of day, or ISO 8601 in UTC.
std::string time_text(const DeviceSummary& device, std::optional<int64_t> started_unix_ns, bool iso) {
  const double end_s = device.start_s + device.duration_s;
  if (!started_unix_ns) return iso ? "" : format("{:.1f} s", end_s);
  const Nanos end = *started_unix_ns + from_seconds(end_s);
  const time_t seconds = end / kSecond;
  tm parts{};
  iso ? gmtime_r(&seconds, &parts) : localtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  strftime(text.data(), text.size(), iso ? "%FT%T" : "%T", &parts);
  const Nanos milliseconds = end % kSecond / kMillisecond;
  return iso ? format("{}.{:03}Z", text.data(), milliseconds)
             : format("{}.{}", text.data(), milliseconds / 100);
}

Cells csv_cells(const DeviceSummary& d, const std::string& time) {
  Cells cells{{"time", time},
              {"start_s", number(d.start_s, 3)},
              {"duration_s", number(d.duration_s, 3)},
              {"device", csv_cell(label_of(d.device))},
              {"name", csv_cell(d.device.name)},
              {"uuid", csv_cell(d.device.uuid)}};
  for (const Share share : every<Share>()) cells.emplace_back(name_of(share), number(d.activity[share], 4));
  cells.emplace_back("power_w", number(d.mean_w, 3));
  cells.emplace_back("peak_power_w", number(d.peak_w, 3));
  cells.emplace_back("total_j", joules(d.energy.total));
  for (const Part part : every<Part>())
    cells.emplace_back(format("{}_j", name_of(part)), joules(d.energy.parts[part]));
  cells.emplace_back("total_error_j", d.energy.total ? number(d.energy.total->error, 3) : "");
  cells.emplace_back("work_error_j",
                     d.energy.parts[Part::work] ? number(d.energy.parts[Part::work]->error, 3) : "");
  cells.emplace_back("memory_bytes", number(d.peak_memory_bytes, 0));
  cells.emplace_back("clock_mhz", number(d.clock_mhz, 0));
  cells.emplace_back("memory_clock_mhz", number(d.memory_clock_mhz, 0));
  cells.emplace_back("temperature_c", number(d.temperature_c, 1));
  cells.emplace_back("throttle_reasons", csv_cell(join(d.throttle_reasons, "; ")));
  return cells;
}

std::string csv_line(const Cells& cells, std::string Cells::value_type::*side) {
  std::vector<std::string> texts;
  for (const auto& cell : cells) texts.push_back(cell.*side);
  return join(texts, ",") + '\n';
}

std::string table_row(const DeviceSummary& d, const std::string& time) {
  const auto share = [&](Share which) { return percent_text(d.activity[which]); };
  const auto whole = [](Maybe value) { return value ? number(value, 0) : "-"; };
  std::string remark = join(d.throttle_reasons, ", ");
  if (d.device.kind == DeviceKind::domain) remark = d.device.name;
  if (const auto why = d.unavailable.find("activity.busy"); why != d.unavailable.end() && !d.mean_w)
    remark = why->second;
  const std::string row =
      format(kTableLayout, time, d.device.kind == DeviceKind::domain ? "" : label_of(d.device),
             share(Share::busy), share(Share::sm), share(Share::tensor), share(Share::cuda_cores),
             share(Share::fp64), share(Share::dram), watts_text(d.mean_w), watts_text(d.peak_w),
             bytes_text(d.peak_memory_bytes), whole(d.clock_mhz), whole(d.temperature_c), printable(remark));
  return row.substr(0, row.find_last_not_of(' ') + 1) + '\n';
}

}  // namespace

std::string row_header(RowFormat layout) {
  if (layout == RowFormat::jsonl) return "";
  if (layout == RowFormat::csv) return csv_line(csv_cells({}, ""), &Cells::value_type::first);
  return std::string(trim(format(kTableLayout, "time", "gpu", "busy", "SMs", "tensor", "CUDA", "FP64", "DRAM",
                                 "power", "peak", "memory", "MHz", "C", ""))) +
         '\n';
}

std::string row_text(RowFormat layout, const DeviceSummary& device, std::optional<int64_t> started_unix_ns) {
  const std::string time = time_text(device, started_unix_ns, layout != RowFormat::table);
  if (layout == RowFormat::jsonl) return device_line(device, time);
  return layout == RowFormat::csv ? csv_line(csv_cells(device, time), &Cells::value_type::second)
                                  : table_row(device, time);
}

std::string csv_cell(std::string_view text) {
  std::string cell = printable(text);
  if (const std::string_view start = trim(cell); start.find_first_of("=+-@") == 0)
    cell.insert(cell.begin(), '\'');
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  const std::vector<std::string_view> pieces = split(cell, '"');
  return '"' + join({pieces.begin(), pieces.end()}, "\"\"") + '"';
}

}  // namespace gpuscope
