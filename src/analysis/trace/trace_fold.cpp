#include "analysis/trace/trace_fold.h"

#include "analysis/trace/work_table.h"

namespace gpuscope {
namespace {

constexpr Nanos kStep = 250 * kMillisecond;
// A process sends its operations in about the order in which they ended, so it is heard out up to a little
// before its newest. One that is silent may be idle or in a long kernel, and is waited for within limits.
constexpr Nanos kDisorder = kSecond;
constexpr Nanos kLongestWait = 20 * kSecond;
constexpr size_t kMostWaiting = 500'000;

}  // namespace

TraceFold::TraceFold() = default;
TraceFold::~TraceFold() = default;

DeviceTrace* TraceFold::trace_of(int device) {
  const auto found = devices_.find(device);
  return tracing_ && found != devices_.end() ? found->second.get() : nullptr;
}

void TraceFold::add_operations(std::span<const Operation> operations, Nanos from, Nanos to) {
  const Operation* last = nullptr;
  DeviceTrace* trace = nullptr;
  Nanos* heard_until = nullptr;
  for (const Operation& operation : operations) {
    if (last == nullptr || operation.device != last->device || operation.pid != last->pid) {
      std::unique_ptr<DeviceTrace>& entry = devices_[operation.device];
      if (!entry) entry = std::make_unique<DeviceTrace>();  // The driver may not list it.
      trace = entry.get();
      heard_until = &heard_until_[operation.pid];
    }
    last = &operation;
    trace->add(operation, from, to);
    *heard_until = std::max(*heard_until, operation.end);
    latest_ = std::max(latest_, operation.end);
  }
}

void TraceFold::add(const Batch& batch, Nanos from, Nanos to) {
  for (const Device& device : batch.all<Device>()) {
    if (device.kind == DeviceKind::domain || devices_.contains(device.id)) continue;
    devices_[device.id] = std::make_unique<DeviceTrace>();
    devices_[device.id]->sm_count = device.sm_count;
    devices_[device.id]->max_clock_mhz = device.max_clock_mhz;
  }
  for (const Evidence& evidence : batch.all<Evidence>()) {
    if (evidence.clue == Clue::tracing) heard_until_[evidence.pid] = evidence.time;
    if (evidence.clue == Clue::context && evidence.value > 0 && devices_.contains(evidence.device)) {
      devices_[evidence.device]->sm_count = evidence.value;
    }
  }
  for (const Name& name : batch.all<Name>()) names_.add(name);
  for (const Range& range : batch.all<Range>()) {
    if (range.end < from || range.start > to) continue;
    RangeTime& time = range_times_[{range.pid, range.name}];
    time.count += 1;
    time.seconds += to_seconds(std::min(range.end, to) - std::max(range.start, from));
  }
  add_operations(batch.all<Operation>(), from, to);
  tracing_ |= !heard_until_.empty();
  for (const Evidence& evidence : batch.all<Evidence>()) {
    if (evidence.clue == Clue::trace_ended) heard_until_.erase(evidence.pid);
  }
  for (const ActivityReading& reading : batch.all<ActivityReading>()) {
    DeviceTrace* trace = reading.source == ActivitySource::counters ? trace_of(reading.device) : nullptr;
    if (trace != nullptr) trace->activity.add(reading);
  }
}

void TraceFold::add_power(int device, std::span<const PowerPoint> points, const PowerSignal& signal) {
  if (DeviceTrace* trace = trace_of(device)) trace->power.add(points, signal);
}

void TraceFold::add_slice(int device, const Tally& slice) {
  if (DeviceTrace* trace = trace_of(device)) trace->timeline.add(slice, trace->max_clock_mhz);
  latest_ = std::max(latest_, slice.end);
}

// In short steps, so that few pieces are held at once. A hole in the recording is crossed in long ones.
void TraceFold::advance_to(Nanos time) {
  while (reached_ < time) {
    const Nanos left = time - reached_;
    reached_ += left > 2 * kLongestWait ? left / 2 : std::min(left, kStep);
    for (auto& [id, trace] : devices_) trace->advance(reached_);
  }
}

void TraceFold::advance(Nanos settled) {
  if (!tracing_ || settled == -kNever) return;
  size_t waiting = 0;
  for (const auto& [id, trace] : devices_) waiting += trace->timeline.waiting();
  std::erase_if(heard_until_, [&](const auto& entry) { return entry.second < settled - kLongestWait; });
  Nanos limit = settled - kStep;
  for (const auto& [pid, heard_until] : heard_until_) limit = std::min(limit, heard_until - kDisorder);
  if (waiting > kMostWaiting) limit = std::max(limit, std::min(reached_ + 2 * kStep, settled));
  if (limit >= reached_ + kStep) advance_to(limit);
}

void TraceFold::finish() {
  finished_ = true;
  if (tracing_) advance_to(std::max(latest_, reached_ + 1));
  for (auto& [id, trace] : devices_) trace->power.flush(trace->timeline);
}

void TraceFold::describe(Summary& summary) const {
  WorkTable table(names_, range_times_, summary);
  for (const auto& [id, trace] : devices_) table.add(id, *trace, finished_);
  table.finish();
}

}  // namespace gpuscope
