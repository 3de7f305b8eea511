#include "util/fork_gate.h"

#include <pthread.h>

#include "util/clock.h"

namespace gpuscope {
namespace {

// Such calls take about a millisecond. The program's fork matters more than one that takes far longer.
constexpr Nanos kLongestWait = 50 * kMillisecond;
constexpr Nanos kRetry = 100 * kMicrosecond;

std::mutex* gate = nullptr;  // Never freed, since other threads may fork while the process exits.
thread_local bool closed_for_fork = false;

void before_fork() {
  const Nanos deadline = now() + kLongestWait;
  for (closed_for_fork = gate->try_lock(); !closed_for_fork && now() < deadline;
       closed_for_fork = gate->try_lock()) {
    sleep_for(kRetry);
  }
}

void in_parent() {
  if (closed_for_fork) gate->unlock();
}

void in_child() { gate = new std::mutex; }

}  // namespace

std::unique_lock<std::mutex> hold_off_forks() {
  static std::once_flag registered;
  std::call_once(registered, [] {
    gate = new std::mutex;
    pthread_atfork(before_fork, in_parent, in_child);
  });
  return std::unique_lock(*gate);
}

}  // namespace gpuscope
