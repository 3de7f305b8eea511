// simulated_week [HOURS]: feeds made-up readings of 8 GPUs, whose jobs come and go, through all that `serve`
// and `watch` do after the sources. Prints a JSON line for each seventh of the time, with the exact energy.

#include <malloc.h>

#include <cstdio>
#include <random>

#include "analysis/intervals.h"
#include "util/text.h"
#include "views/prometheus.h"

using namespace gpuscope;

namespace {

constexpr int kGpus = 8;
constexpr double kIdleW = 72, kOpenW = 131;
constexpr Nanos kRingStep = 20 * kMillisecond;

/// A job holds each GPU for some minutes, and then it is free for some seconds.
class Node {
 public:
  void start(Batch& batch) const {
    batch.add(Session{.period = kSecond});
    batch.add(Event{time_, EventKind::start, 0});
    for (int id = 0; id < kGpus; ++id) {
      batch.add(Device{.id = id, .name = "simulated", .uuid = format("GPU-{}", id)});
      batch.add(StoredLevel{id, LevelKind::idle, kIdleW, 1});
      batch.add(StoredLevel{id, LevelKind::open, kOpenW, 1});
    }
  }

  void second(Batch& batch) {
    for (int id = 0; id < kGpus; ++id) {
      Gpu& gpu = gpus_[id];
      if (--gpu.seconds_left <= 0) change_job(gpu, batch);
      read(id, gpu, batch);
      true_j += gpu.watts;
    }
    batch.mark = time_ += kSecond;
  }

  double true_j = 0;
  int jobs = 0;

 private:
  struct Gpu {
    int pid = 0;
    int seconds_left = 0;
    double watts = kIdleW;
    double counted_j = 0;
  };

  void change_job(Gpu& gpu, Batch& batch) {
    gpu.pid = gpu.pid != 0 ? 0 : 1000 + ++jobs % 30'000;
    gpu.seconds_left = gpu.pid != 0 ? 20 + random_() % 200 : 5 + random_() % 20;
    gpu.watts = gpu.pid != 0 ? 200 + random_() % 500 : kIdleW;
    if (gpu.pid != 0)
      batch.add(ProcessIdentity{time_, gpu.pid, "train", "user", "", format("0::/slurm/job_{}", jobs)});
  }

  void read(int id, Gpu& gpu, Batch& batch) const {
    const Nanos end = time_ + kSecond;
    for (Nanos time = time_ + kRingStep; time <= end; time += kRingStep) {
      batch.add(PowerReading{time, id, Sensor::ring, gpu.watts});
    }
    gpu.counted_j += gpu.watts;
    if (end / kSecond % 10 == 0) batch.add(EnergyReading{end, id, static_cast<int64_t>(1e6 * gpu.counted_j)});
    ActivityReading activity{time_, end, id};
    for (const Share share : {Share::busy, Share::sm, Share::tensor})
      activity.shares[share] = gpu.pid != 0 ? 0.9 : 0;
    batch.add(activity);
    batch.add(StateReading{.time = end, .device = id, .clock_mhz = 1980, .throttle = 0, .listed = true});
    if (gpu.pid != 0)
      batch.add(ProcessReading{.time = end, .device = id, .pid = gpu.pid, .memory_bytes = 1e9});
  }

  Nanos time_ = 1000 * kSecond;
  std::array<Gpu, kGpus> gpus_;
  std::minstd_rand random_{1};
};

}  // namespace

int main(int count, char** arguments) {
  const int step = 3600 * parse_number(count > 1 ? arguments[1] : "168").value_or(168) / 7;
  RunningTotals totals;
  Intervals rows(kSecond);
  Analyzer analyzer;
  analyzer = Analyzer({.track_processes = true, .on_slice = [&](int device, const Tally& slice) {
                         totals.add(analyzer, device, slice);
                         rows.add(device, slice);
                       }});
  Node node;
  Batch batch;
  node.start(batch);
  double rows_j = 0;
  for (int second = 1; second <= 7 * step; ++second, batch.clear()) {
    node.second(batch);
    analyzer.add(batch);
    totals.refresh(analyzer, batch);
    rows.drain([&](int device, const Tally& row) {
      rows_j += analyzer.split(device, row).total.value_or(Estimate{}).value;
    });
    if (second % step != 0) continue;
    double served_j = 0;
    for (const auto& [id, device] : totals.devices()) served_j += device.totals.joules.value_or(0);
    const size_t page = metrics_page(totals, analyzer.session(), true).size();
    std::puts(format(R"({{"hours": {:.2f}, "jobs": {}, "heap_kb": {}, "page_kb": {}, "true_j": {:.0f}, )"
                     R"("serve_j": {:.0f}, "watch_j": {:.0f}}})",
                     second / 3600.0, node.jobs, mallinfo2().uordblks / 1024, page / 1024, node.true_j,
                     served_j, rows_j)
                  .c_str());
    std::fflush(stdout);
  }
}
