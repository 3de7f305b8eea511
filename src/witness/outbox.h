#pragma once

// The injected library lives in other people's programs. It never prints or lets an exception out, installs
// no signal handler, keeps no file descriptor that the program could close, and destroys nothing at exit.

#include <exception>
#include <mutex>
#include <unordered_map>

#include "sources/witness/wire.h"

namespace gpuscope::witness {

/// Empty if the program was not started by gpuscope.
std::optional<Depth> depth();

/// Runs `action` at an entry point.
void guarded(auto&& action) {
  try {
    action();
  } catch (const std::exception&) {  // Out of memory or threads: the program's own calls will say so.
  }
}

/// Sends at once. If gpuscope is not reading, that waits briefly and once; what is dropped is counted.
void send(const Batch& batch);
void report(Clue clue, std::string text = "", int64_t value = 0, int device = kNoDevice);
/// Says why `--kernels` gives less than it should.
void report_no_trace(std::string reason);

/// A process's names, and the trace records that wait to be sent.
class Journal {
 public:
  static Journal& get();
  /// For a forked child, whose parent's threads may have held the locks.
  static void start_afresh();

  /// Hold it for name() and `pending`.
  std::mutex mutex;
  Batch pending;

  uint32_t name(uint32_t parent, std::string_view text);
  void flush();

 private:
  std::mutex sending_;
  std::string key_;
  std::unordered_map<std::string, uint32_t> names_;
};

}  // namespace gpuscope::witness
