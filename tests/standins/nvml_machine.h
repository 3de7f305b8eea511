#pragma once

// The machine behind the stand-in NVML. tests/machine.py sets it up in the folder $STANDIN_MACHINE:
//   settings   NAME=VALUE lines, which may change at any time
//   timeline   "TIME GPU LISTED_PID REAL_PID LOAD" lines: from then on, that process runs that load
//   loads      a second of real H100 readings for each load, replayed in a loop

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sources/nvml/nvml_api.h"
#include "util/clock.h"

namespace standin {

using gpuscope::Nanos;
using gpuscope::nvml::Handle;
using gpuscope::nvml::Status;

struct Reading {
  double power_mw = 0, clock_mhz = 0, temperature_c = 0, reasons = 0;
  std::map<unsigned, double> gpm;
};

class Machine {
 public:
  /// Brought up to date with the folder. Hold `mutex` while using it.
  static Machine& current();
  static inline std::mutex mutex;

  std::string setting(const std::string& name, const std::string& otherwise = "") const;
  int number(const std::string& name, int otherwise = 0) const;
  /// Whether a comma-separated setting holds `item`.
  bool lists(const std::string& name, const std::string& item) const;

  /// The load of each process that holds a context, by listed pid.
  const std::map<int, std::string>& processes(int gpu, Nanos time) const;
  /// The GPU gives equal time slices to the processes that have work.
  Reading at(int gpu, Nanos time) const;
  /// Power as the lagging sensor shows it.
  double sensed_mw(int gpu, Nanos time) const;
  Reading mean(int gpu, Nanos start, Nanos end) const;

 private:
  struct Stretch {
    std::map<int, std::string> processes;
    std::map<std::string, int> loads;
    bool profiled = false;  // By the loads "counters_on" and "counters_off".

    double profiler_mw() const { return profiled && !processes.empty() ? 35'000 : 0; }
  };

  void read_loads();
  void read_timeline();
  void bury_the_dead();
  const Stretch& stretch(int gpu, Nanos time) const;
  double power_mw(int gpu, Nanos time) const;
  const Reading& row(const std::string& load, Nanos time) const;

  std::string folder_;
  std::map<std::string, std::string> settings_;
  std::map<std::string, std::vector<Reading>> loads_;
  std::map<int, std::map<Nanos, Stretch>> timeline_;
  std::map<std::pair<int, int>, int> real_pids_;
  int64_t timeline_read_ = 0;
  Nanos refreshed_ = 0;
};

inline int index_of(Handle handle) { return static_cast<int>(reinterpret_cast<intptr_t>(handle)) - 1; }

/// Why a call for `feature` fails, by the settings `without`, `lost` and `hung`. Counts the call.
Status obstacle(Handle handle, const char* feature);

/// Runs `answer(machine, gpu)` unless there is an obstacle.
template <class Answer>
Status serve(Handle handle, const char* feature, Answer answer) {
  if (const Status status = obstacle(handle, feature)) return status;
  const std::lock_guard lock(Machine::mutex);
  if constexpr (std::is_void_v<decltype(answer(Machine::current(), 0))>) {
    answer(Machine::current(), index_of(handle));
    return gpuscope::nvml::kSuccess;
  } else {
    return answer(Machine::current(), index_of(handle));
  }
}

constexpr uint64_t kTotalBytes = 81559ULL << 20;
constexpr uint64_t kContextBytes = 518 << 20;

Status list_processes(Handle handle, unsigned* count, void* records, size_t record_size);

}  // namespace standin
