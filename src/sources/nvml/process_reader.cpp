#include "sources/nvml/process_reader.h"

#include <algorithm>
#include <cstring>

namespace gpuscope::nvml {
namespace {

constexpr unsigned kLargestPid = 1 << 22;
constexpr size_t kMostProcesses = 1 << 16;
// Early R535 drivers lengthened the record without renaming the call.
constexpr size_t kLongestRecord = 32;
constexpr Nanos kSharePeriod = 190 * kMillisecond;
constexpr double kSmallestContextBytes = 200 << 20;

std::optional<std::vector<ProcessHead>> parse(const std::vector<char>& records, size_t count, size_t size) {
  std::vector<ProcessHead> heads(count);
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(&heads[i], &records[i * size], sizeof(ProcessHead));
    if (heads[i].pid == 0 || heads[i].pid > kLargestPid) return std::nullopt;
  }
  return heads;
}

}  // namespace

Status ProcessReader::list(const ProcessList& kind, bool graphics, Processes& processes) {
  Status status = kInsufficientSize;
  unsigned count = records_.size() / kLongestRecord;
  // The list can grow between calls.
  for (size_t room = std::max(count, 32U); status == kInsufficientSize && room <= kMostProcesses;
       room = 2 * std::max<size_t>(room, count)) {
    records_.assign(room * kLongestRecord, 0);
    count = room;
    status = kind.read(gpu_.handle, &count, records_.data());
  }
  if (status != kSuccess) return status;
  count = std::min<size_t>(count, records_.size() / kLongestRecord);
  auto heads = parse(records_, count, kind.record_size);
  if (!heads) heads = parse(records_, count, kLongestRecord);
  if (!heads) return kNotFound;
  for (const ProcessHead& head : *heads) {
    const auto [entry, first] = processes.try_emplace(static_cast<int>(head.pid));
    if (first) entry->second.graphics = graphics;
    if (head.memory == kNotAvailable) continue;
    entry->second.memory_bytes =
        std::max(entry->second.memory_bytes, Maybe(static_cast<double>(head.memory)));
  }
  return kSuccess;
}

// The driver leaves out idle processes, and answers "not found" both when all are idle and between its
// updates, which come about every 200 ms.
void ProcessReader::read_shares(Nanos time) {
  if (time - shares_read_ < kSharePeriod) return;
  const Nanos since = std::max(shares_new_, time - kSecond);
  shares_read_ = time;
  std::vector<ProcessUse> uses(std::max<size_t>(128, records_.size() / kLongestRecord));
  unsigned count = uses.size();
  const Status status =
      gpu_.api.process_use(gpu_.handle, uses.data(), &count, (since + wall_offset()) / kMicrosecond);
  has_shares_ = !is_permanent(status);
  if (status == kNotFound && shares_ && time - shares_new_ < 2 * kSharePeriod) return;
  shares_.reset();
  if (status != kSuccess && status != kNotFound) return;
  shares_.emplace();
  if (status == kNotFound) return;
  shares_new_ = time;
  uses.resize(std::min<size_t>(count, uses.size()));
  for (const ProcessUse& use : uses) {
    if (use.sm <= 100) (*shares_)[static_cast<int>(use.pid)] = use.sm / 100.0;
  }
}

void ProcessReader::read(StateReading& state, Batch& batch) {
  Processes processes;
  if (!listing_.worth_asking()) return;
  state.listed = listing_.check(list(gpu_.api.compute_processes, false, processes), batch);
  if (!state.listed) return;
  if (has_mps_) has_mps_ = !is_permanent(list(gpu_.api.mps_processes, false, processes));
  if (has_graphics_) has_graphics_ = !is_permanent(list(gpu_.api.graphics_processes, true, processes));

  double unlisted_bytes = state.memory_used_bytes.value_or(0);
  for (const auto& [pid, process] : processes) unlisted_bytes -= process.memory_bytes.value_or(0);
  const bool shared = processes.size() > 1 || (!processes.empty() && unlisted_bytes > kSmallestContextBytes);
  shared&& has_shares_ ? read_shares(state.time) : shares_.reset();
  for (auto& [pid, process] : processes) {
    process.time = state.time;
    process.device = state.device;
    process.pid = pid;
    if (shares_) process.share = (*shares_)[pid];
    batch.add(process);
  }
}

}  // namespace gpuscope::nvml
