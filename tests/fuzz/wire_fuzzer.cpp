// libFuzzer target: whatever a measured program sends in the witness's name is analysed or counted as lost.
// An input is datagrams with "|||" between them. scripts/fuzz runs it.

#include <cmath>
#include <cstdlib>

#include "analysis/analyzer.h"
#include "sources/witness/testimony.h"

namespace gpuscope {
namespace {

constexpr std::string_view kBetween = "|||";
constexpr Nanos kEnd = 400 * kMillisecond;
constexpr int kPid = 100;

/// A short run on a busy GPU, without the witness's part.
Batch readings(const Device& gpu) {
  Batch batch;
  batch.add(Session{.mode = Mode::run, .period = 100 * kMillisecond});
  batch.add(gpu);
  batch.add(StoredLevel{.kind = LevelKind::idle, .watts = 70, .error_w = 1});
  batch.add(StoredLevel{.kind = LevelKind::open, .watts = 130, .error_w = 1});
  batch.add(Event{0, EventKind::start, 0});
  for (Nanos time = 0; time <= kEnd; time += 20 * kMillisecond) {
    batch.add(PowerReading{.time = time, .watts = 400});
    batch.add(StateReading{.time = time, .clock_mhz = 1980, .listed = true});
    batch.add(ProcessReading{.time = time, .pid = kPid, .owner = Owner::own});
    ActivityReading activity{time, time + 20 * kMillisecond, 0, ActivitySource::counters};
    activity.shares.values.fill(0.5);
    batch.add(activity);
  }
  return batch;
}

void hear(std::string_view bytes) {
  const Device gpu{.uuid = "GPU-0", .sm_count = 132};
  Batch batch = readings(gpu);
  Testimony testimony({gpu}, 0);
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.find(kBetween), bytes.size());
    testimony.add(kPid + static_cast<int>(size % 2), bytes.substr(0, size), kEnd, batch);
    bytes.remove_prefix(std::min(size + kBetween.size(), bytes.size()));
  }
  for (const int pid : testimony.speakers()) testimony.ended(pid, kEnd, batch);
  batch.add(Event{kEnd, EventKind::end, 0});
  batch.mark = kEnd;

  Analyzer analyzer;
  analyzer.add(batch);
  analyzer.finish();
  const Summary summary = analyzer.summary();
  for (const auto* list : {&summary.kernels, &summary.ranges}) {
    for (const WorkSummary& work : *list) {
      if (!(work.time_s >= 0) || (work.total_j && !std::isfinite(work.total_j->value))) std::abort();
    }
  }
}

}  // namespace
}  // namespace gpuscope

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gpuscope::hear({reinterpret_cast<const char*>(data), size});
  return 0;
}
