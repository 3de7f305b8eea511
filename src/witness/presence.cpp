// The witness's life in a process: it arrives in cuInit, and leaves at the first kernel (unless it traces),
// when the program starts a profiler of its own, or at exit.

#include "witness/presence.h"

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "util/fork_gate.h"
#include "util/threads.h"
#include "witness/calls.h"
#include "witness/driver.h"
#include "witness/outbox.h"
#include "witness/ranges.h"
#include "witness/tracer.h"

namespace gpuscope::witness {
namespace {

constexpr Nanos kContextPeriod = 50 * kMillisecond;
constexpr Nanos kFlushPeriod = 200 * kMillisecond;
constexpr Nanos kExitPatience = 2 * kSecond;

struct Presence {
  // Guards the three below. No CUPTI callback waits for it, so CUPTI may be called under it.
  std::mutex mutex;
  CallWatcher calls;
  bool tracing = false;
  bool watching = false;

  std::atomic<bool> arrived = false;
  std::atomic<bool> forked = false;  // From a process that had started CUDA: CUPTI would hang here.
  std::atomic<bool> ranges_seen = false;
  std::atomic<bool> leaving = false;
  sem_t wake{}, worker_done{};
};

Presence& presence() {
  static auto& only = *new Presence;
  return only;
}

void wait_for(sem_t& semaphore, Nanos duration) {
  const timespec deadline = to_timespec(read_clock(CLOCK_REALTIME) + duration);
  TEMP_FAILURE_RETRY(sem_timedwait(&semaphore, &deadline));
}

void stop_watching(Presence& p, const char* why) {
  if (std::exchange(p.watching, false)) report(Clue::not_watching, why);
}

bool step_aside() {
  Presence& p = presence();
  const std::unique_lock lock(p.mutex, std::try_to_lock);
  if (!lock || p.forked) return false;
  p.calls.stop_watching_all();
  stop_watching(p, "it saw a kernel, and stepped aside");
  sem_post(&p.wake);
  return true;
}

void give_cupti_back() {
  Presence& p = presence();
  if (p.forked) return;
  guarded([&] {
    const std::lock_guard lock(p.mutex);
    p.leaving = true;
    if (std::exchange(p.tracing, false)) {
      stop_tracing();
      report_no_trace("the program started a profiler of its own, so tracing stepped aside from then on");
    }
    if (p.calls.subscribed()) CallWatcher::await_quiet();
    p.calls.unsubscribe();
    stop_watching(p, "the program started a profiler of its own");
  });
}

void work() {
  Presence& p = presence();
  auto no_forks = hold_off_forks();
  bool contexts_to_find = report_initialisation();
  for (bool needed = contexts_to_find; needed && !p.leaving;) {
    std::unique_lock lock(p.mutex);
    if (p.leaving) break;
    if (!p.watching && !p.tracing) p.calls.unsubscribe();
    if (p.tracing) flush_trace();
    const bool polling = contexts_to_find && !p.calls.subscribed();
    if (polling) contexts_to_find = look_for_contexts();
    needed = p.calls.subscribed() || contexts_to_find;
    lock.unlock();
    no_forks.unlock();
    if (needed) wait_for(p.wake, polling ? kContextPeriod : kFlushPeriod);
    no_forks.lock();
  }
}

void at_exit() {
  Presence& p = presence();
  if (p.forked) return;
  p.leaving = true;
  sem_post(&p.wake);
  wait_for(p.worker_done, kExitPatience);  // It must be out of the driver before that shuts down.
  guarded([&] {
    const std::unique_lock lock(p.mutex, std::try_to_lock);
    if (lock && std::exchange(p.tracing, false)) stop_tracing();
  });
}

void in_forked_child() {
  presence().forked = presence().arrived.load();
  Journal::start_afresh();
  forget_ranges();
}

Result<void> start_watching(Presence& p) {
  if (depth() == Depth::plain) return failure("this user may not use CUPTI on this board");
  if (Result<void> borrowed = borrow_cupti(give_cupti_back); !borrowed) return borrowed;
  CUptiResult result = p.calls.subscribe(step_aside);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return failure("the program is under a profiler of its own");
  if (result != CUPTI_SUCCESS) return failure("CUPTI refused to start, with error " + std::to_string(result));
  if (depth() != Depth::kernels) return {};
  if (p.ranges_seen) p.calls.follow_launches();
  result = start_tracing();
  p.tracing = result == CUPTI_SUCCESS;
  if (!p.tracing) report_no_trace("CUPTI refused to trace, with error " + std::to_string(result));
  return {};
}

void arrive() {
  Presence& p = presence();
  report(Clue::cuda_starting);
  if (const char* visible = getenv("CUDA_VISIBLE_DEVICES")) report(Clue::visible_devices, visible);
  sem_init(&p.wake, 0, 0);
  sem_init(&p.worker_done, 0, 0);
  const std::lock_guard lock(p.mutex);
  const Result<void> started = start_watching(p);
  p.watching = started.has_value();
  p.watching ? report(Clue::watching) : report(Clue::not_watching, started.error());
  if (!p.watching) report_no_trace(started.error());
  quiet_thread([] {
    guarded(work);
    sem_post(&presence().worker_done);
  }).detach();
  atexit(at_exit);
}

[[gnu::constructor]] void on_load() { pthread_atfork(nullptr, nullptr, in_forked_child); }

}  // namespace

void expect_ranges() {
  Presence& p = presence();
  if (p.ranges_seen.load(std::memory_order_relaxed) || p.forked || p.ranges_seen.exchange(true)) return;
  atexit([] { guarded([] { Journal::get().flush(); }); });
  const std::lock_guard lock(p.mutex);
  if (p.tracing) p.calls.follow_launches();
}

/// The CUDA driver calls this in cuInit, because CUDA_INJECTION64_PATH names this library.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  if (depth() && !presence().arrived.exchange(true)) guarded(arrive);
  return 1;
}

}  // namespace gpuscope::witness
