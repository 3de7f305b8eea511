#include "analysis/running_totals.h"

#include <algorithm>
#include <utility>

namespace gpuscope {
namespace {

// Prometheus cannot usefully scrape less often than every five minutes.
constexpr Nanos kLinger = 360 * kSecond;
constexpr size_t kMostEnded = 1000;

void raise(Maybe& counter, Maybe step) {
  if (step) counter = counter.value_or(0) + std::max(0.0, *step);
}

Maybe joules_of(const MaybeEstimate& estimate) { return estimate ? Maybe(estimate->value) : std::nullopt; }

void raise(Totals& totals, const Totals& step) {
  raise(totals.joules, step.joules);
  for (const Share share : every<Share>()) raise(totals.active_s[share], step.active_s[share]);
}

Totals step_between(const ProcessFigures& before, const ProcessFigures& after) {
  Totals step;
  if (after.joules) step.joules = after.joules->value - joules_of(before.joules).value_or(0);
  for (const Share share : every<Share>()) {
    if (after.activity_s[share])
      step.active_s[share] = *after.activity_s[share] - before.activity_s[share].value_or(0);
  }
  derive_cuda_cores(step.active_s);  // The busiest pipe now, which need not be the busiest so far.
  return step;
}

Maybe free_memory(const DeviceSummary& figures) {
  if (!figures.device.memory_bytes || !figures.peak_memory_bytes) return std::nullopt;
  const auto reserved = figures.gauges.find("memory_reserved_bytes");  // An old driver counts it as used.
  return *figures.device.memory_bytes - *figures.peak_memory_bytes -
         (reserved != figures.gauges.end() ? reserved->second.latest : 0);
}

/// Drops the entries that ended long ago, and the oldest beyond a limit.
void forget_ended(auto& entries, Nanos present) {
  std::vector<Nanos> ends;
  for (const auto& [key, entry] : entries) {
    if (entry.seen < present) ends.push_back(entry.seen);
  }
  Nanos limit = present - kLinger;
  if (ends.size() > kMostEnded) {
    std::ranges::nth_element(ends, ends.end() - kMostEnded - 1);
    limit = std::max(limit, ends[ends.size() - kMostEnded - 1]);
  }
  std::erase_if(entries, [&](const auto& entry) { return entry.second.seen <= limit; });
}

}  // namespace

void RunningTotals::add(const Analyzer& analyzer, int device, const Tally& slice) {
  unreported_[device] += slice;
  if (slice.end == harvested_) return;
  // The ledger drops a process as soon as it is gone, which can be between two polls.
  for (ProcessFigures& figures : analyzer.processes()) add_process(std::move(figures), slice.end);
  harvested_ = slice.end;
}

void RunningTotals::add_process(ProcessFigures figures, Nanos time) {
  ProcessTotals& process = processes_[{figures.device, figures.identity.pid}];
  const ProcessIdentity& known = process.latest.identity;
  if (known.name != figures.identity.name || known.user != figures.identity.user ||
      known.cgroup != figures.identity.cgroup) {
    process = {.workload = workload_ids(figures.identity.cgroup)};
  }
  const bool restarted =
      process.seen != harvested_ || joules_of(figures.joules) < joules_of(process.latest.joules);
  const Totals step = step_between(restarted ? ProcessFigures{} : process.latest, figures);
  raise(process.totals, step);
  process.latest = std::move(figures);
  process.seen = time;
  if (process.workload == WorkloadIds{}) return;
  WorkloadTotals& workload = workloads_[{process.latest.device, process.workload}];
  raise(workload.totals, step);
  workload.seen = time;
}

void RunningTotals::refresh(const Analyzer& analyzer, const Batch& batch) {
  for (const Loss& loss : batch.all<Loss>()) losses_[loss.name] += loss.count;
  for (auto& [id, tally] : unreported_) {
    DeviceTotals& device = devices_[id];
    device.recent = analyzer.describe(id, tally);
    const DeviceSummary& recent = device.recent;
    const PhaseTally whole = std::exchange(tally, {}).whole();
    Totals step{joules_of(recent.energy.total)};
    for (const Share share : every<Share>()) {
      if (whole.activity[share].seconds > 0) step.active_s[share] = whole.activity[share].sum;
    }
    derive_cuda_cores(step.active_s);
    raise(device.totals, step);
    raise(device.idle_joules, joules_of(recent.energy.parts[Part::idle]));
    if (step.joules) raise(device.powered_s, whole.power.seconds);
    device.answering = recent.mean_w || recent.activity[Share::busy];
    device.memory_free_bytes = free_memory(recent);
    // A device that does not report throttling must not read as never throttled.
    const auto reports = [&, id = id](const StateReading& state) {
      return state.device == id && state.throttle;
    };
    if (std::ranges::any_of(batch.all<StateReading>(), reports)) {
      raise(device.capped_s, whole.capped_s);
      raise(device.hot_s, whole.hot_s);
    }
  }
  forget_ended(processes_, harvested_);
  forget_ended(workloads_, harvested_);
  for (auto& [key, workload] : workloads_) workload.processes = 0, workload.memory_bytes.reset();
  for (auto& [key, process] : processes_) {
    process.present = process.seen == harvested_;
    const auto workload = workloads_.find({key.first, process.workload});
    if (!process.present || workload == workloads_.end()) continue;
    ++workload->second.processes;
    raise(workload->second.memory_bytes, process.latest.memory_bytes);
  }
}

}  // namespace gpuscope
