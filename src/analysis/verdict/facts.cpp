#include "analysis/verdict/facts.h"

#include "samples/gpu_files.h"

namespace gpuscope {
namespace {

constexpr size_t kMostOfAKind = 256;
constexpr size_t kMostSubjects = 100'000;
constexpr size_t kMostNeighbours = 64;
// An idle context keeps the engine busy for 0.01% of the time, and making one takes about 1 ms.
constexpr double kWorkingBusy = 0.02;

}  // namespace

void Facts::add(const Batch& batch) {
  for (const Session& given : batch.all<Session>()) session = given;
  if (!session.has_program() && start != kNever) return;
  for (const Event& event : batch.all<Event>()) {
    if (event.kind == EventKind::start) start = event.time;
  }
  for (const Device& device : batch.all<Device>()) {
    if (device.kind != DeviceKind::domain) gpus.push_back(device);
  }
  for (const StateReading& state : batch.all<StateReading>()) {
    if (state.device >= kFirstDomain) continue;
    first_poll_.try_emplace(state.device, state.time);
    (state.listed ? lists_read : lists_failed) = true;
  }
  for (const Evidence& evidence : batch.all<Evidence>()) add(evidence);
  for (const ProcessReading& process : batch.all<ProcessReading>()) add(process);
  for (const ActivityReading& reading : batch.all<ActivityReading>()) add(reading);
  for (const ProcessIdentity& identity : batch.all<ProcessIdentity>()) {
    const auto known = neighbours.find(identity.pid);
    if (known != neighbours.end() && !known->second.foreign) known->second.name = identity.name;
  }
}

Subject& Facts::subject(int pid) {
  if (subjects.size() >= kMostSubjects && !subjects.contains(pid)) {
    overflowed = true;
    subjects.erase(subjects.begin());
  }
  return subjects[pid];
}

void Facts::add(const Evidence& evidence) {
  const Clue clue = evidence.clue;
  if (clue == Clue::watching) subject(evidence.pid).watched = true;
  if (clue == Clue::not_watching) subject(evidence.pid).lapsed = true;
  if (clue == Clue::call_failed && evidence.text == "cuInit") subject(evidence.pid).refused = true;
  if (clue == Clue::witness_dropped) subject(evidence.pid).dropped = true;
  if (clue == Clue::initialised || clue == Clue::context) subject(evidence.pid).started = true;
  if (clue == Clue::device_open && is_cuda_node(evidence.text)) subject(evidence.pid).opened = true;

  std::vector<Evidence>& kept = clues_[clue];
  std::erase_if(kept, [&](const Evidence& old) {
    return old.device == evidence.device && old.text == evidence.text && old.detail == evidence.detail &&
           (old.value == evidence.value || clue == Clue::cpu_time);
  });
  if (kept.size() == kMostOfAKind) kept.pop_back();
  kept.push_back(evidence);
}

void Facts::add(const ProcessReading& process) {
  if (process.owner == Owner::own) {
    graphics |= process.graphics;
    subject(process.pid).started = true;
    if (!listing || process.memory_bytes > listing->memory_bytes) listing = process;
    return;
  }
  const bool newcomer = process.time > first_poll_[process.device];
  // The last place is kept for a newcomer, since one of those can change the verdict.
  if (neighbours.size() + (newcomer ? 0 : 1) >= kMostNeighbours) return;
  neighbours.try_emplace(process.pid, Neighbour{"", process.owner == Owner::foreign, newcomer});
}

void Facts::add(const ActivityReading& reading) {
  WorkSpan& span = work[reading.device];
  const Maybe busy = reading.shares[Share::busy];
  const Maybe sm = reading.shares[Share::sm];
  if (reading.end <= start) {
    span.before = busy > kWorkingBusy;
    return;
  }
  span.during |= busy > kWorkingBusy;
  span.sm_counted |= sm && reading.source == ActivitySource::gpm;
  // Making or closing a context keeps the GPU a little busy, but no SM.
  if (busy > kWorkingBusy || sm > 0) span.last_sign = std::max(span.last_sign, reading.end);
}

}  // namespace gpuscope
