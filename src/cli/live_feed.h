#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "analysis/live.h"
#include "session/monitor.h"
#include "util/files.h"

namespace gpuscope {

struct ReplayOptions {
  std::string path;
  double speed = 1;
  Nanos from = 0;  ///< What comes before is taken in at once.
  Nanos to = kNever;
};

/// Keeps a LiveState up to date from a thread of its own, so that a driver that hangs holds up no key.
class LiveFeed : public std::enable_shared_from_this<LiveFeed> {
 public:
  explicit LiveFeed(Nanos interval);

  void watch(MonitorOptions options);
  void replay(ReplayOptions options);
  /// Holds a replay where it is. Live readings go on.
  void hold(bool held);
  /// Returns whether the thread ended. If not, it is stuck in the driver, and the process must not unwind.
  bool stop();

  /// Readable when there is news.
  int descriptor() const { return news_.get(); }
  /// Calls `use` with the state, and whether no more will come. Throws what ended the feed, if it failed.
  void read(const std::function<void(const LiveState&, bool ended)>& use);

 private:
  void launch(std::function<void()> work);
  void run_monitor(MonitorOptions options);
  void run_replay(const ReplayOptions& options);
  void publish(LiveFold& fold, const Analyzer& analyzer, bool afresh = false);
  /// False once stopped.
  bool wait(Nanos duration);

  Descriptor news_;
  std::mutex mutex_;
  std::condition_variable changed_;
  LiveState state_;
  std::exception_ptr failure_;
  bool held_ = false;
  bool stopping_ = false;
  bool ended_ = false;
};

}  // namespace gpuscope
