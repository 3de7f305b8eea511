#include "views/perfetto/trace.h"

#include <algorithm>

#include "analysis/trace/kernel_names.h"
#include "util/text.h"
#include "views/device_text.h"
#include "views/gauges.h"

namespace gpuscope::perfetto {
namespace {

// The order of a device's tracks.
constexpr int kStreamRank = 0, kActivityRank = 10, kPowerRank = 30, kStateRank = 40, kGaugeRank = 50;

}  // namespace

TrackId Trace::group(int device, int pid) {
  const auto [place, is_new] = groups_.try_emplace({device, device == kNoDevice ? pid : 0});
  if (!is_new) return place->second;
  const Device& known = devices_[device];
  const std::string name = device == kNoDevice                ? format("Ranges of pid {}", pid)
                           : known.kind == DeviceKind::domain ? known.name
                                                              : device_title(known);
  return place->second = packets_.track(kNoParent, name, device);
}

// A counter holds its value until the next one, so only changes are written.
void Trace::count(int device, Nanos time, int rank, std::string_view name, std::string_view detail,
                  std::string_view unit, Maybe value) {
  if (!value || device == kNoDevice || !window_.overlaps(time, time)) return;
  const std::tuple<int, std::string, std::string> key(device, name, detail);
  auto counter = counters_.find(key);
  if (counter == counters_.end()) {
    const std::string title = detail.empty() ? std::string(name) : format("{} ({})", name, detail);
    const TrackId track = packets_.counter_track(group(device, 0), title, unit, rank);
    counter = counters_.emplace(key, Counter{track, 0}).first;
  } else if (counter->second.last == *value) {
    return;
  }
  counter->second.last = *value;
  packets_.value(counter->second.track, time - window_.start, *value);
}

void Trace::add_counters(const Batch& batch) {
  for (const ActivityReading& reading : batch.all<ActivityReading>()) {
    const Nanos time = reading.end > window_.from ? std::max(reading.start, window_.from) : reading.start;
    for (const Share share : every<Share>()) {
      if (!reading.shares[share]) continue;
      count(reading.device, time, kActivityRank + static_cast<int>(share), describe(share).label,
            name_of(reading.source), "%", 100 * *reading.shares[share]);
    }
  }
  for (const PowerReading& reading : batch.all<PowerReading>()) {
    count(reading.device, reading.time, kPowerRank, "power", name_of(reading.sensor), "W", reading.watts);
  }
  for (const StateReading& state : batch.all<StateReading>()) {
    count(state.device, state.time, kStateRank, "clock", {}, "MHz", state.clock_mhz);
    count(state.device, state.time, kStateRank + 1, "memory clock", {}, "MHz", state.memory_clock_mhz);
    count(state.device, state.time, kStateRank + 2, "memory in use", {}, "B", state.memory_used_bytes);
    count(state.device, state.time, kStateRank + 3, "temperature", {}, "C", state.temperature_c);
  }
  for (const Gauge& gauge : batch.all<Gauge>()) {
    const auto [label, unit] = read_gauge_name(gauge.name);
    count(gauge.device, gauge.time, kGaugeRank, label, {}, unit, (unit == "%" ? 100 : 1) * gauge.value);
  }
}

// Ranges nest, and even a stream's kernels can overlap. Each slice takes the first row of its lane that is
// free, and the viewer merges the rows again, since they have one name.
void Trace::add_slice(const LaneKey& lane, Nanos start, Nanos end, int64_t name, Argument argument) {
  if (end < start || !window_.overlaps(start, end)) return;
  start = std::max(start, window_.from) - window_.start;
  end = std::min(end, window_.to) - window_.start;
  const bool range = lane.device == kNoDevice;
  std::vector<Row>& rows = lanes_[lane];
  auto row = std::ranges::find_if(rows, [&](const Row& candidate) { return candidate.free_from <= start; });
  if (row == rows.end()) {
    const std::string title = range ? format("thread {}", lane.thread_or_stream)
                                    : format("stream {} of pid {}", lane.thread_or_stream, lane.pid);
    row = rows.insert(row, {packets_.track(group(lane.device, lane.pid), title, kStreamRank), 0});
  }
  row->free_from = end;
  Label& label = labels_[name];
  if (label.id == 0) {
    label.id = ++labels_sent_;
    packets_.name(label.id, label.text.empty() ? "unnamed"
                            : range            ? label.text
                                               : short_name(demangled(label.text)));
  }
  packets_.slice(row->track, start, end, label.id, argument);
}

void Trace::add(const Batch& batch, const Window& window) {
  window_ = window;
  for (const Device& device : batch.all<Device>()) devices_[device.id] = device;
  for (const Name& name : batch.all<Name>()) labels_[name.id] = {name.text};
  add_counters(batch);
  for (const Range& range : batch.all<Range>()) {
    add_slice({kNoDevice, range.pid, range.thread}, range.start, range.end, range.name, {});
  }
  std::vector<Operation> operations = batch.all<Operation>();
  if (!std::ranges::is_sorted(operations, {}, &Operation::start))
    std::ranges::sort(operations, {}, &Operation::start);
  for (const Operation& op : operations) {
    add_slice({op.device, op.pid, op.stream}, op.start, op.end, op.name,
              {op.kind == OperationKind::kernel ? "blocks" : "bytes", op.size});
  }
}

}  // namespace gpuscope::perfetto
