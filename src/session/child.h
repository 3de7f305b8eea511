#pragma once

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <optional>
#include <thread>

#include "session/group_sentinel.h"
#include "util/clock.h"

namespace gpuscope {

struct ChildExit {
  int code = 0;  ///< As a shell gives it.
  Nanos time = 0;
  bool interrupted = false;  ///< It died of a SIGINT that gpuscope received too.
  bool signalled = false;    ///< gpuscope was asked to stop meanwhile, however the command took that.
};

/// The measured command, forked at once and held until release(). Make it before anything is opened or any
/// thread started, so that it inherits only what gpuscope itself did.
///
/// While it lives, signals for gpuscope go to the command, and the command's orphans are adopted so that
/// they stay in the measured tree. Failures throw Error.
class Child {
 public:
  Child(const std::vector<std::string>& command, bool silent);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  int pid() const { return pid_; }
  /// Executes the command, with further NAME=VALUE entries in its environment. Returns why that failed.
  std::optional<std::string> release(const std::vector<std::string>& environment);
  /// Empty if it is still running at `deadline`.
  std::optional<ChildExit> wait_until(Nanos deadline);

 private:
  void supervise();

  std::string program_;
  sigset_t handled_{}, mask_before_{};
  struct sigaction child_action_before_ {};
  std::optional<GroupSentinel> sentinel_;
  Descriptor link_;
  int pid_ = -1;
  std::thread supervisor_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<ChildExit> exit_;
};

}  // namespace gpuscope
