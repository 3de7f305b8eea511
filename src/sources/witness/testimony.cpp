#include "sources/witness/testimony.h"

#include <algorithm>

#include "sources/witness/wire.h"
#include "util/error.h"

namespace gpuscope {
namespace {

// CUPTI's stamps are interpolated between two clocks, and can be a little off.
constexpr Nanos kStampSlack = kSecond;
constexpr int64_t kLargestLoss = 1LL << 40;

}  // namespace

Testimony::Gpu Testimony::gpu_of(const Speaker& speaker, int ordinal) const {
  const auto known = speaker.gpus.find(ordinal);
  Gpu gpu = known != speaker.gpus.end() ? known->second : Gpu{};
  // A Jetson's one GPU has no UUID outside CUDA.
  if (gpu.id == kNoDevice && ordinal != kNoDevice && devices_.size() == 1) gpu.id = devices_[0].id;
  return gpu;
}

uint32_t Testimony::intern(uint32_t parent, std::string text, Batch& out) {
  const auto [entry, is_new] = names_.try_emplace({parent, std::move(text)}, names_.size() + 1);
  if (is_new) out.add(Name{entry->second, parent, entry->first.second});
  return entry->second;
}

uint32_t Testimony::name_of(const Speaker& speaker, int64_t local, Batch& out) {
  if (local == 0) return 0;
  const auto known = speaker.names.find(local);
  return known != speaker.names.end() ? known->second : intern(0, "(name lost)", out);
}

void Testimony::translate(int pid, Speaker& speaker, Batch& in, Nanos time, Batch& out) {
  const auto plausible = [&](Nanos start, Nanos end) {
    return start >= earliest_ - kStampSlack && start <= end && end <= time + kStampSlack;
  };
  for (const Device& seen : in.all<Device>()) {
    const auto device = std::ranges::find(devices_, seen.uuid, &Device::uuid);
    speaker.gpus[seen.id] = {device != devices_.end() ? device->id : kNoDevice,
                             static_cast<int64_t>(std::clamp(seen.sm_count.value_or(0), 0.0, 1e6))};
  }
  for (Evidence& evidence : in.all<Evidence>()) {
    const Gpu gpu = gpu_of(speaker, evidence.device);
    evidence.pid = pid;
    evidence.device = gpu.id;
    evidence.time = std::clamp(evidence.time, std::min(earliest_, time), time);
    if (evidence.clue == Clue::context) evidence.value = gpu.sm_count;
    speaker.uses_cuda |= evidence.clue == Clue::cuda_starting;
    speaker.tracing =
        evidence.clue == Clue::tracing || (speaker.tracing && evidence.clue != Clue::trace_ended);
    out.add(std::move(evidence));
  }
  for (Note& note : in.all<Note>())
    out.add(Note{kNoDevice, NoteKind::absent, "kernels", std::move(note.text)});
  for (Loss& loss : in.all<Loss>())
    out.add(Loss{std::move(loss.name), std::clamp<int64_t>(loss.count, 0, kLargestLoss)});
  for (Name& name : in.all<Name>()) {
    const uint32_t id = intern(name_of(speaker, name.parent, out), std::move(name.text), out);
    speaker.names[name.id] = id;
  }
  int64_t misdated = 0;
  for (Range range : in.all<Range>()) {
    range.pid = pid;
    range.name = name_of(speaker, range.name, out);
    plausible(range.start, range.end) ? out.add(range) : void(++misdated);
  }
  for (Operation operation : in.all<Operation>()) {
    operation.pid = pid;
    operation.device = static_cast<int16_t>(gpu_of(speaker, operation.device).id);
    operation.name = name_of(speaker, operation.name, out);
    operation.range = name_of(speaker, operation.range, out);
    plausible(operation.start, operation.end) ? out.add(operation) : void(++misdated);
  }
  if (misdated > 0) out.add(Loss{"trace_records_misdated", misdated});
}

void Testimony::add(int pid, std::string_view datagram, Nanos time, Batch& out) {
  Batch in;
  int64_t sender = 0;
  try {
    sender = decode_datagram(datagram, in);
  } catch (const Error&) {
    return out.add(Loss{"witness_messages"});
  }
  // The process has executed another program, or its pid was reused.
  if (speakers_.contains(pid) && speakers_[pid].sender != sender) ended(pid, time, out);
  Speaker& speaker = speakers_[pid];
  speaker.sender = sender;
  translate(pid, speaker, in, time, out);
}

std::vector<int> Testimony::speakers() const {
  std::vector<int> pids;
  pids.reserve(speakers_.size());
  for (const auto& [pid, speaker] : speakers_) pids.push_back(pid);
  return pids;
}

void Testimony::ended(int pid, Nanos time, Batch& out) {
  const auto node = speakers_.extract(pid);
  if (!node) return;
  if (node.mapped().uses_cuda) out.add(Evidence{.time = time, .pid = pid, .clue = Clue::exited});
  if (node.mapped().tracing) out.add(Loss{"trace_tails_missing"});
}

}  // namespace gpuscope
