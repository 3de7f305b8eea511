#include "cli/live_feed.h"

#include <sys/eventfd.h>

#include "recording/reader.h"
#include "util/threads.h"

namespace gpuscope {
namespace {

constexpr std::chrono::milliseconds kStopPatience(700);
constexpr Nanos kShortestFrame = 50 * kMillisecond;
// A replay does not sit out a hole in its recording.
constexpr int kMostStepsWaited = 3;

}  // namespace

LiveFeed::LiveFeed(Nanos interval)
    : news_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), state_{.interval = interval} {
  if (!news_) throw Error("cannot start the live view: " + errno_text());
}

void LiveFeed::watch(MonitorOptions options) {
  launch([this, options = std::move(options)] { run_monitor(options); });
}

void LiveFeed::replay(ReplayOptions options) {
  launch([this, options = std::move(options)] { run_replay(options); });
}

void LiveFeed::launch(std::function<void()> work) {
  quiet_thread([self = shared_from_this(), work = std::move(work)] {
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(self->mutex_);
    self->failure_ = failure;
    self->ended_ = true;
    self->changed_.notify_all();
    eventfd_write(self->news_.get(), 1);
  }).detach();
}

void LiveFeed::run_monitor(MonitorOptions options) {
  LiveFold fold;
  options.period = state_.interval;
  options.analysis = fold.options();
  Monitor monitor(options);
  if (const auto why = monitor.why_no_devices()) throw Error(*why);
  monitor.start();

  // The first poll has no time to speak for yet. Taken as the moment before it, it fills the first frame.
  LiveFold first_fold;
  Analyzer first(first_fold.options());
  Batch batch = monitor.latest();
  batch.add(Event{batch.mark - kFinePeriod, EventKind::start, std::nullopt});
  first.add(batch);
  publish(first_fold, first);

  for (bool afresh = true; wait(monitor.next_poll() - now());) {
    fold.saw(monitor.poll());
    if (fold.gathered() > 0) publish(fold, monitor.analyzer(), std::exchange(afresh, false));
  }
  monitor.finish();  // Remembers the idle levels that were seen.
}

void LiveFeed::run_replay(const ReplayOptions& options) {
  RecordingReader reader(options.path);
  LiveFold fold;
  AnalysisOptions analysis = fold.options();
  analysis.to = options.to;
  Analyzer analyzer(analysis);
  const Nanos step = std::max<Nanos>(state_.interval, kShortestFrame * options.speed);
  Nanos pause = 0;
  for (Batch batch; analyzer.settled() < analyzer.start() + options.to && reader.next(batch);) {
    analyzer.add(batch);
    fold.saw(batch);
    const Nanos gathered = fold.gathered();
    if (gathered < 0.95 * step) continue;
    if (!wait(pause)) return;
    publish(fold, analyzer);
    const bool early = analyzer.settled() - analyzer.start() < options.from;
    pause = early ? 0
                  : std::min(gathered, kMostStepsWaited * std::max(step, analyzer.session().period)) /
                        options.speed;
  }
  analyzer.finish();
  if (analyzer.devices().empty()) throw Error(options.path + " holds no GPU's readings");
  if (wait(pause)) publish(fold, analyzer);
}

void LiveFeed::publish(LiveFold& fold, const Analyzer& analyzer, bool afresh) {
  {
    const std::lock_guard lock(mutex_);
    if (afresh) state_ = {.interval = state_.interval};
    fold.update(analyzer, state_);
  }
  eventfd_write(news_.get(), 1);
}

bool LiveFeed::wait(Nanos duration) {
  std::unique_lock lock(mutex_);
  if (duration > 0) changed_.wait_for(lock, std::chrono::nanoseconds(duration), [&] { return stopping_; });
  changed_.wait(lock, [&] { return stopping_ || !held_; });
  return !stopping_;
}

void LiveFeed::hold(bool held) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(held_, held) != held) changed_.notify_all();
}

bool LiveFeed::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  return changed_.wait_for(lock, kStopPatience, [&] { return ended_; });
}

void LiveFeed::read(const std::function<void(const LiveState&, bool)>& use) {
  eventfd_t count = 0;
  eventfd_read(news_.get(), &count);
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  use(state_, ended_);
}

}  // namespace gpuscope
