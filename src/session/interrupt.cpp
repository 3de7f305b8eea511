#include "session/interrupt.h"

#include <algorithm>
#include <atomic>
#include <csignal>

namespace gpuscope {
namespace {

// Bounds the wait if a signal comes just before a sleep, or goes to another thread.
constexpr Nanos kLongestSleep = kSecond;

std::atomic<bool> g_interrupted = false;

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { g_interrupted = true; };
  action.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);  // As under nohup.
  }
}

bool interrupted() { return g_interrupted; }

bool sleep_until(Nanos time) {
  while (!interrupted() && now() < time) sleep_for(std::min(kLongestSleep, time - now()));
  return !interrupted();
}

}  // namespace gpuscope
