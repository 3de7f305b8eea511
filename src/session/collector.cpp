#include "session/collector.h"

#include <condition_variable>
#include <mutex>

#include "util/text.h"
#include "util/threads.h"

namespace gpuscope {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPatience = std::chrono::milliseconds(250);
// The first and last readings matter more than promptness.
constexpr auto kEdgePatience = std::chrono::seconds(2);
constexpr Nanos kHung = 2 * kSecond;

}  // namespace

class Collector::Worker {
 public:
  explicit Worker(std::unique_ptr<Source> source)
      : device_(source->device()), name_(source->name()), source_(std::move(source)) {}

  void serve() {
    std::unique_lock lock(mutex_);
    for (Batch batch; wake_.wait(lock, [&] { return request_ || stopping_; }), !stopping_;) {
      const Occasion occasion = *request_;
      lock.unlock();
      batch.mark = now();
      source_->poll(batch, occasion);
      lock.lock();
      ready_.take(batch);
      mark_ = batch.mark;
      request_.reset();
      done_.notify_all();
    }
    lock.unlock();
    source_.reset();
    lock.lock();
    stopped_ = true;
    done_.notify_all();
  }

  void ask(Occasion occasion) {
    const std::lock_guard lock(mutex_);
    behind_ = request_.has_value();
    if (behind_) return;
    request_ = occasion;
    asked_ = now();
    wake_.notify_one();
  }

  /// Returns the time up to which this source has given everything, or kNever if it has hung.
  Nanos collect(Batch& batch, Clock::time_point deadline, Occasion occasion) {
    std::unique_lock lock(mutex_);
    if (!behind_ || (occasion == Occasion::edge && !hung_))
      done_.wait_until(lock, deadline, [&] { return !request_; });
    batch.take(ready_);
    const bool hung = request_ && now() - asked_ >= kHung;
    if (hung != hung_) {
      const std::string key = device_ == kNoDevice ? name_ : "";
      batch.add(Note{device_, NoteKind::absent, key, hung ? format("{} stopped answering", name_) : ""});
      if (hung) batch.add(Loss{"source_hangs"});
    }
    hung_ = hung;
    return hung ? kNever : mark_;
  }

  void ask_to_stop() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    wake_.notify_one();
  }

  void await_stop(Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    if (!hung_) done_.wait_until(lock, deadline, [&] { return stopped_; });
  }

 private:
  const int device_;
  const std::string name_;
  std::unique_ptr<Source> source_;  // Only its thread touches it.
  std::mutex mutex_;
  std::condition_variable wake_, done_;
  std::optional<Occasion> request_;
  Batch ready_;
  Nanos asked_ = 0;
  Nanos mark_ = -kNever;
  bool behind_ = false, hung_ = false, stopping_ = false, stopped_ = false;
};

Collector::~Collector() {
  for (const auto& worker : workers_) worker->ask_to_stop();
  const auto deadline = Clock::now() + kEdgePatience;
  for (const auto& worker : workers_) worker->await_stop(deadline);
}

void Collector::add(std::unique_ptr<Source> source) {
  workers_.push_back(std::make_shared<Worker>(std::move(source)));
  quiet_thread([worker = workers_.back()] { worker->serve(); }).detach();
}

void Collector::poll(Batch& batch, Occasion occasion) {
  Nanos mark = now();
  for (const auto& worker : workers_) worker->ask(occasion);
  const auto deadline = Clock::now() + (occasion == Occasion::edge ? kEdgePatience : kPatience);
  for (const auto& worker : workers_) mark = std::min(mark, worker->collect(batch, deadline, occasion));
  batch.mark = mark_ = std::max(mark_, mark);
}

}  // namespace gpuscope
