#include "session/calibration.h"

#include <algorithm>

#include "analysis/steady_level.h"
#include "session/interrupt.h"
#include "session/level_store.h"
#include "session/monitor.h"
#include "sources/counters/counter_source.h"
#include "sources/counters/helper_process.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr const char* kSource = "calibration";
// Clocks, and with them the sensors, follow a change of state within this time.
constexpr Nanos kSettling = 400 * kMillisecond;
constexpr Nanos kBrief = 600 * kMillisecond;
// How many times its duration a level may take to settle.
constexpr int kPatience = 6;
constexpr Nanos kTimeToOpen = 60 * kSecond;

bool lists(const Batch& poll, const Device& device, bool graphics) {
  return std::ranges::any_of(poll.all<ProcessReading>(), [&](const ProcessReading& process) {
    return process.device == device.id && process.graphics == graphics;
  });
}

bool only_graphics(const Batch& poll, const Device& device) {
  return lists(poll, device, true) && !lists(poll, device, false);
}

/// A monitor, and the devices that are still being calibrated with it. The steps say what state a board is
/// in, so this works where the driver's process list does not.
class Bench {
 public:
  explicit Bench(SourceOptions sources) : monitor_(monitor_options(std::move(sources))) {
    for (const Device& device : monitor_.analyzer().devices()) {
      // Nothing says that a meter or a CPU package will measure the same thing next time.
      if (!device.uuid.empty()) subjects_.push_back({device});
    }
    monitor_.start();
  }

  const Monitor& monitor() const { return monitor_; }
  std::vector<CalibratedDevice>& subjects() { return subjects_; }

  /// Those that have no problem so far, and have levels of this kind.
  std::vector<CalibratedDevice*> remaining(LevelKind kind) {
    std::vector<CalibratedDevice*> chosen;
    for (CalibratedDevice& subject : subjects_) {
      const bool has_level = kind == LevelKind::idle || subject.device.kind == DeviceKind::gpu;
      if (has_level && subject.problem.empty()) chosen.push_back(&subject);
    }
    return chosen;
  }

  void await_low_clocks() {
    const auto glowing = [&](const CalibratedDevice& subject) {
      return !lists(monitor_.latest(), subject.device, false) &&
             std::ranges::any_of(monitor_.latest().all<StateReading>(), [&](const StateReading& state) {
               return state.device == subject.device.id && clock_is_raised(subject.device, state.clock_mhz);
             });
    };
    for (const Nanos end = now() + kLongestAfterglow; now() < end && std::ranges::any_of(subjects_, glowing);)
      poll();
  }

  void measure(LevelKind kind, Nanos duration) {
    const Nanos from = now() + kSettling;
    for (std::vector<CalibratedDevice*> waiting = remaining(kind); !waiting.empty();) {
      poll();
      const Nanos end = monitor_.analyzer().settled();
      const bool last_chance = now() > from + kSecond + kPatience * duration;
      std::erase_if(waiting, [&](CalibratedDevice* subject) {
        std::vector<Tally>& slices = slices_[subject->device.id];
        std::erase_if(slices,
                      [&](const Tally& slice) { return slice.end <= std::max(from, end - duration); });
        if (end < from + std::min(duration, kBrief) && !last_chance) return false;
        subject->problem = disturbance(slices, kind, only_graphics(monitor_.latest(), subject->device));
        const Result<Level> level = steady_level(slices, kind);
        const bool long_enough = end >= from + duration;
        if (subject->problem.empty() && level && long_enough) subject->levels[kind] = *level;
        if (subject->problem.empty() && !level && last_chance) subject->problem = level.error();
        return last_chance || subject->levels[kind] || !subject->problem.empty();
      });
    }
  }

  void open_contexts() {
    std::vector<std::string> words{"/proc/self/exe", std::string(kHoldContextCommand)};
    const std::vector<CalibratedDevice*> gpus = remaining(LevelKind::open);
    for (const CalibratedDevice* gpu : gpus) words.push_back(gpu->device.uuid);
    if (gpus.empty()) return;
    holder_.emplace(words);
    for (CalibratedDevice* gpu : gpus) {
      const std::string line = holder_->read_line(now() + kTimeToOpen).value_or("");
      if (line == gpu->device.uuid) continue;
      const size_t space = line.find(' ');
      gpu->problem = "no context could be opened: " +
                     (space == std::string::npos ? "the driver crashed or hung" : line.substr(space + 1));
    }
  }

  /// Samples the remaining GPUs for as long as the result lasts.
  std::unique_ptr<Source> start_counters(Nanos period) {
    Batch facts;
    for (const CalibratedDevice* gpu : remaining(LevelKind::profiled)) facts.add(gpu->device);
    std::unique_ptr<Source> source = open_counters(period, false, facts);
    for (CalibratedDevice* gpu : remaining(LevelKind::profiled)) {
      if (std::ranges::count(facts.all<ActivityReading>(), gpu->device.id, &ActivityReading::device) > 0)
        continue;
      gpu->problem = "its counters give no samples";
      for (const Note& note : facts.all<Note>()) {
        if (note.device == gpu->device.id && !note.text.empty()) gpu->problem = note.text;
      }
    }
    return source;
  }

  void measure_with_context(const CalibrationOptions& options) {
    const auto announce = [&](LevelKind kind) {
      if (options.on_step) options.on_step(kind);
    };
    announce(LevelKind::open);
    open_contexts();
    measure(LevelKind::open, options.duration);
    if (!options.sources.counter_period) return;
    announce(LevelKind::profiled);
    const std::unique_ptr<Source> counters = start_counters(*options.sources.counter_period);
    measure(LevelKind::profiled, options.duration);
  }

  void store() {
    for (CalibratedDevice& subject : subjects_) {
      if (std::ranges::none_of(subject.levels.values, &std::optional<Level>::has_value)) continue;
      const Result<std::string> path =
          remember_levels({.device = subject.device, .levels = subject.levels}, kSource);
      (path ? subject.path : subject.problem) = path ? *path : "nothing could be stored: " + path.error();
    }
  }

 private:
  void poll() {
    if (!sleep_until(monitor_.next_poll())) throw Error("interrupted; nothing was stored");
    monitor_.poll();
  }

  MonitorOptions monitor_options(SourceOptions sources) {
    sources.counter_period.reset();
    const auto keep = [this](int device, const Tally& slice) { slices_[device].push_back(slice); };
    return {.sources = std::move(sources), .analysis = {.on_slice = keep}};
  }

  std::map<int, std::vector<Tally>> slices_;
  Monitor monitor_;
  std::vector<CalibratedDevice> subjects_;
  std::optional<HelperProcess> holder_;
};

bool needs_calibration(const Device& device, const SourceOptions& sources, const Batch& first_poll) {
  const std::vector<StoredLevel> stored = recall_levels(device);
  const auto lacks = [&](LevelKind kind) {
    return std::ranges::count(stored, kind, &StoredLevel::kind) == 0;
  };

  return device.kind == DeviceKind::gpu && !device.mig && !lists(first_poll, device, false) &&
         (lacks(LevelKind::open) || (sources.counter_period && lacks(LevelKind::profiled)));
}

}  // namespace

std::vector<CalibratedDevice> calibrate(const CalibrationOptions& options) {
  Bench bench(options.sources);
  if (const auto reason = bench.monitor().why_no_devices()) throw Error("nothing to calibrate: " + *reason);
  if (bench.subjects().empty())
    throw Error("nothing to calibrate: a meter's idle level is not kept, but is measured before each run");
  if (options.on_step) options.on_step(LevelKind::idle);
  bench.await_low_clocks();
  bench.measure(LevelKind::idle, options.duration);
  bench.measure_with_context(options);
  bench.store();
  return std::move(bench.subjects());
}

std::vector<StoredLevel> calibrate_if_needed(const SourceOptions& sources) try {
  Bench bench({.gpm = sources.gpm});
  std::erase_if(bench.subjects(), [&](const CalibratedDevice& subject) {
    return !needs_calibration(subject.device, sources, bench.monitor().latest());
  });
  // Where counters do not work, every run would otherwise try all of this again.
  if (sources.counter_period) bench.start_counters(*sources.counter_period);
  if (bench.remaining(LevelKind::open).empty()) return {};
  warn("measuring this GPU's power levels first, once; it takes a few seconds");
  // The sensor's history usually shows the idle level now. After our context, it would take seconds.
  bool all_known = true;
  for (CalibratedDevice& subject : bench.subjects()) {
    std::optional<Level>& idle = subject.levels[LevelKind::idle];
    idle = bench.monitor().analyzer().describe(subject.device.id, {}).levels[LevelKind::idle];
    all_known &= idle.has_value();
  }
  if (!all_known) {
    bench.await_low_clocks();
    bench.measure(LevelKind::idle, kBrief);
  }
  bench.measure_with_context({sources, kBrief});
  bench.store();

  std::vector<StoredLevel> measured;
  for (const CalibratedDevice& subject : bench.subjects()) {
    for (const LevelKind kind : every<LevelKind>()) {
      const std::optional<Level>& level = subject.levels[kind];
      if (level && level->observed) measured.push_back(level->stored(subject.device.id, kind, kSource));
    }
  }
  return measured;
} catch (const Error&) {
  return {};  // The summary says which level is missing, and how to measure it.
}

}  // namespace gpuscope
