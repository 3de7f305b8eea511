#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

namespace gpuscope {

/// From /proc/PID/stat.
struct ProcessStatus {
  std::string name;
  char state = 0;
  int parent = 0;
  int64_t cpu_ticks = 0;
  int64_t start_ticks = 0;  ///< Tells a process from a later one with the same pid.
};

std::optional<ProcessStatus> read_status(int pid);

/// Whether this process is in a PID namespace other than the host's.
bool in_pid_namespace();

/// The measured processes. Safe to use from any thread.
class ProcessTree {
 public:
  /// Measures the descendants of `root`, and `root` itself if `with_root`. `run` follows its own
  /// descendants, since it adopts the command's orphans.
  void follow(int root, bool with_root);
  /// Leaves out one of gpuscope's own helper processes.
  static void disown(int pid);

  bool contains(int pid) const;
  /// Those that are alive now, parents first.
  std::vector<int> members() const;

 private:
  /// 0 once its pid names another process.
  int living_root() const;

  std::atomic<int64_t> root_start_ticks_ = 0;
  std::atomic<int> root_ = 0;
  std::atomic<bool> with_root_ = false;
};

}  // namespace gpuscope
