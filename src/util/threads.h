#pragma once

#include <csignal>
#include <thread>

namespace gpuscope {

/// Starts a thread that never receives a signal, so that those stay with the program's own threads.
template <class Function>
std::thread quiet_thread(Function function) {
  struct Blocked {
    sigset_t before{};
    Blocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;
  return std::thread(std::move(function));
}

}  // namespace gpuscope
