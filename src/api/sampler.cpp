#include "api/sampler.h"

#include <algorithm>
#include <cerrno>

#include "api/run_link.h"
#include "util/error.h"
#include "util/fork_gate.h"
#include "util/text.h"
#include "util/threads.h"

namespace gpuscope {
namespace {

constexpr Nanos kKeep = std::max(kLongestRecent, kLongestStretch) + 10 * kSecond;

}  // namespace

Sampler::Sampler(const SourceOptions& sources) {
  Lock lock(mutex_);
  thread_ = quiet_thread([this, sources] { sample(sources); });
  changed_.wait(lock, [&] { return monitor_ || over_; });
  if (!over_) return;
  lock.unlock();
  thread_.join();
  throw Error(*over_);
}

Sampler::~Sampler() { stop(); }

void Sampler::stop() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  std::call_once(joined_, [&] { thread_.join(); });
}

void Sampler::open(SourceOptions sources) {
  // Before the first poll, which may already list this process.
  sources.tree = std::make_shared<ProcessTree>();
  sources.tree->follow(getpid(), true);
  const Nanos opened = now();
  auto no_forks = hold_off_forks();
  monitor_.emplace(MonitorOptions{.mode = Mode::attach,
                                  .command = program_invocation_short_name,
                                  .sources = sources,
                                  .analysis = {.keep = kKeep}});
  no_forks.unlock();
  monitor_->start();
  session_ = monitor_->analyzer().session();
  declare_contexts(open_devices(), opened);
  for (const Device& device : monitor_->analyzer().devices()) {
    if (device.kind != DeviceKind::domain) gpus_.push_back(device.id);
  }
  if (gpus_.empty()) no_gpus_ = monitor_->why_no_devices().value_or("this machine has no GPU");
}

void Sampler::sample(const SourceOptions& sources) {
  Lock lock(mutex_);
  try {
    open(sources);
    changed_.notify_all();
    for (Nanos pause = 0;
         !changed_.wait_for(lock, std::chrono::nanoseconds(pause), [&] { return stopping_; });
         pause = monitor_->next_poll() - now()) {
      // A driver call can block behind the program's own.
      lock.unlock();
      cuda::stay_out_of_captures();
      const Nanos stamped_to = book_.read_markers();
      run_link::flush();
      const std::vector<std::string> open = open_devices();
      lock.lock();
      stamped_to_ = stamped_to;
      declare_contexts(open, now());
      poll();
      changed_.notify_all();
    }
    book_.read_markers();
    run_link::flush();
    over_ = "sampling was stopped";
  } catch (const std::exception& error) {
    if (!lock) lock.lock();
    over_ = format("sampling failed: {}", error.what());
  }
  monitor_.reset();
  changed_.notify_all();
}

// In a container the driver's pids are not ours, so the analyzer must be told which devices we hold.
std::vector<std::string> Sampler::open_devices() const {
  return session_.pid_namespace ? cuda::open_devices() : std::vector<std::string>();
}

void Sampler::declare_contexts(const std::vector<std::string>& open, Nanos time) {
  if (open.empty() && declared_.empty()) return;
  for (const Device& device : monitor_->analyzer().devices()) {
    if (std::ranges::count(open, device.uuid) > 0 && declared_.insert(device.id).second) {
      monitor_->pending().add(Evidence{time, getpid(), device.id, Clue::context});
    }
  }
  if (!open.empty()) return;
  monitor_->pending().add(Evidence{time, getpid(), kNoDevice, Clue::exited});
  declared_.clear();
}

void Sampler::poll() {
  {
    const auto no_forks = hold_off_forks();
    read_to_ = monitor_->poll().mark;
  }
  const Analyzer& analyzer = monitor_->analyzer();
  measured_to_ = gpus_.empty() ? now() : analyzer.settled() - kStretchMargin;
  for (const Due& due : book_.take_due(measured_to_)) {
    due.account->sums.add(analyzer, due.stretches);
    due.account->complete = due.last;
  }
}

void Sampler::wait(Lock& lock, const std::function<bool()>& done) {
  changed_.wait(lock, [&] { return over_ || done(); });
  if (over_) throw Error(*over_);
}

std::vector<RegionDevice> Sampler::recent(Nanos length) {
  Lock lock(mutex_);
  wait(lock,
       [&] { return gpus_.empty() || read_to_ >= monitor_->analyzer().start() + std::min(length, kSecond); });
  const Analyzer& analyzer = monitor_->analyzer();
  std::vector<RegionDevice> devices;
  for (const int id : gpus_) {
    const Tally tally = analyzer.measure(id, std::max(analyzer.start(), read_to_ - length), read_to_);
    devices.push_back({analyzer.describe(id, tally)});
  }
  return devices;
}

RegionSummary Sampler::summary_of(const Region& region) {
  if (!book_.has_ended(region)) throw UsageError("a region has no figures until it has ended");
  Lock lock(mutex_);
  wait(lock, [&] { return region.complete; });
  if (!region.marker_failure.empty()) throw Error(region.marker_failure);
  return region.sums.describe(monitor_->analyzer(), region.name, region.timing);
}

std::pair<Summary, std::vector<RegionSummary>> Sampler::totals() {
  Lock lock(mutex_);
  wait(lock, [this, asked = now()] { return stamped_to_ >= asked; });
  wait(lock, [this, stamped = now()] { return measured_to_ >= stamped; });
  std::vector<RegionSummary> regions;
  for (const std::shared_ptr<Account>& account : book_.totals()) {
    RegionSummary region = account->sums.describe(monitor_->analyzer(), account->name, account->timing);
    if (region.count > 0) regions.push_back(std::move(region));
  }
  std::ranges::stable_sort(regions, std::greater(), &RegionSummary::seconds);
  return {monitor_->analyzer().summary(), std::move(regions)};
}

}  // namespace gpuscope
