#include "sources/procfs/inspector.h"

#include <condition_variable>
#include <mutex>

#include "sources/procfs/inspection.h"
#include "util/threads.h"

namespace gpuscope {
namespace {

constexpr Nanos kShortestPause = 2 * kMillisecond;
constexpr Nanos kUsualPause = 100 * kMillisecond;
constexpr Nanos kPauseAfterKernel = 5 * kSecond;
// The thread may use this much CPU at once, and from then on one part in kWallPerCpu.
constexpr Nanos kAllowance = 40 * kMillisecond;
constexpr int kWallPerCpu = 200;
constexpr auto kPatience = std::chrono::seconds(2);

}  // namespace

struct Inspector::Shared {
  void work(const ProcessTree& tree, const std::string& witness) {
    Inspection inspection(witness);
    const Nanos start = now();
    std::unique_lock lock(mutex);
    for (bool last = false; !last;) {
      last = stopping;
      const std::set<int> others = neighbours;
      Batch batch;
      lock.unlock();
      inspection.look(tree.members(), others, batch);
      lock.lock();
      found.take(batch);
      changed.wait_for(lock, std::chrono::nanoseconds(pause(now() - start)), [&] { return stopping; });
    }
    findings = {inspection.files(), inspection.cpu_time()};
    changed.notify_all();
  }

  Nanos pause(Nanos elapsed) const {
    const Nanos debt = (read_clock(CLOCK_THREAD_CPUTIME_ID) - kAllowance) * kWallPerCpu - elapsed;
    return std::max(debt,
                    kernel_seen ? kPauseAfterKernel : std::clamp(elapsed / 4, kShortestPause, kUsualPause));
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::set<int> neighbours;
  bool kernel_seen = false;
  bool stopping = false;
  Batch found;
  std::optional<Findings> findings;
};

Inspector::Inspector(std::shared_ptr<ProcessTree> tree, std::string witness)
    : shared_(std::make_shared<Shared>()) {
  quiet_thread([shared = shared_, tree = std::move(tree), witness = std::move(witness)] {
    shared->work(*tree, witness);
  }).detach();
}

Inspector::~Inspector() {
  if (!shared_->stopping) stop();
}

void Inspector::heed(const Batch& polled) {
  const std::lock_guard lock(shared_->mutex);
  shared_->kernel_seen |= std::ranges::count(polled.all<Evidence>(), Clue::kernel, &Evidence::clue) > 0;
  if (polled.all<StateReading>().empty()) return;
  shared_->neighbours.clear();
  for (const ProcessReading& process : polled.all<ProcessReading>()) {
    // Every window is a client of the display server. A pid from another namespace names nobody here, so 0
    // stands for it: someone is there, and no socket will be traced to them.
    if (process.owner == Owner::own || process.graphics) continue;
    shared_->neighbours.insert(process.owner == Owner::other ? process.pid : 0);
  }
}

void Inspector::take(Batch& batch) {
  const std::lock_guard lock(shared_->mutex);
  batch.take(shared_->found);
}

Inspector::Findings Inspector::stop() {
  std::unique_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_all();
  shared_->changed.wait_for(lock, kPatience, [&] { return shared_->findings.has_value(); });
  return shared_->findings.value_or(Findings{});
}

}  // namespace gpuscope
