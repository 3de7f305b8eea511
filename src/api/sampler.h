#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "api/region_book.h"
#include "session/monitor.h"

namespace gpuscope {

/// How far back recent() reaches.
constexpr Nanos kLongestRecent = 300 * kSecond;

/// Measures this process from a thread of its own. Any thread may call it. Failures throw Error.
class Sampler {
 public:
  /// Returns once the sensors are open.
  explicit Sampler(const SourceOptions& sources);
  ~Sampler();

  void stop();

  RegionBook& book() { return book_; }
  const Session& session() const { return session_; }
  const std::vector<int>& gpus() const { return gpus_; }
  /// Why there are none.
  const std::string& no_gpus() const { return no_gpus_; }

  std::vector<RegionDevice> recent(Nanos length);
  /// These wait for the sensors to catch up.
  RegionSummary summary_of(const Region& region);
  std::pair<Summary, std::vector<RegionSummary>> totals();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void sample(const SourceOptions& sources);
  void open(SourceOptions sources);
  void poll();
  std::vector<std::string> open_devices() const;
  void declare_contexts(const std::vector<std::string>& open, Nanos time);
  void wait(Lock& lock, const std::function<bool()>& done);

  RegionBook book_;
  std::vector<int> gpus_;
  std::string no_gpus_;
  Session session_;
  std::set<int> declared_;  // Devices on which the analyzer was told that we hold a context.

  std::mutex mutex_;  // Over what follows.
  std::condition_variable changed_;
  std::optional<Monitor> monitor_;
  Nanos read_to_ = -kNever;
  Nanos stamped_to_ = -kNever;  // Every end queued on a stream before this has been reached.
  Nanos measured_to_ = -kNever;
  bool stopping_ = false;
  std::optional<std::string> over_;  // Why sampling has ended.
  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace gpuscope
