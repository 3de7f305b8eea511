#include "session/monitor.h"

#include <algorithm>

#include "recording/writer.h"
#include "session/collector.h"
#include "session/level_store.h"
#include "session/version.h"
#include "sources/procfs/process_directory.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Polls come this long after each multiple of the period, when sensors have caught up with it.
constexpr Nanos kPollDelay = 140 * kMillisecond;
// A meter may give only one reading a second.
constexpr Nanos kLongestCatchUp = 3 * kSecond;
constexpr Nanos kClockStep = 50 * kMillisecond;

/// The longest period of at most a second that divides `wanted`.
Nanos poll_period(Nanos wanted) { return wanted / ((wanted + kSecond - 1) / kSecond); }

Session describe_session(const MonitorOptions& options) {
  const std::string boot_id = read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return {options.mode,      options.command,
          host_name(),       std::string(trim(boot_id)),
          version(),         poll_period(options.period),
          in_pid_namespace()};
}

}  // namespace

struct Monitor::State {
  explicit State(const MonitorOptions& options)
      : session(describe_session(options)),
        analyzer(options.analysis),
        directory(options.analysis.track_processes && options.recording.empty()),
        one_sample(options.sources.quick),
        tree(options.sources.tree ? options.sources.tree : std::make_shared<ProcessTree>()) {
    if (!options.recording.empty()) writer.emplace(options.recording);
  }

  void record(auto&& action) {
    try {
      if (writer) action(*writer);
    } catch (const Error& error) {
      warn(format("the recording stops here: {}", error.what()));
      writer.reset();
      pending.add(Loss{"recording_stopped"});
    }
  }

  void poll(Occasion occasion) {
    latest.clear();
    latest.take(pending);
    polled = now();
    if (const Nanos offset = wall_offset(); std::abs(offset - clock_offset) > kClockStep) {
      clock_offset = offset;
      latest.add(Event{polled, EventKind::anchor, polled + offset});
    }
    collector.poll(latest, occasion);
    if (one_sample)
      latest.add(
          Event{latest.mark - kFinePeriod, EventKind::start, latest.mark - kFinePeriod + clock_offset});
    directory.label(latest, *tree);
    witnessing |= std::ranges::count(latest.all<Evidence>(), Clue::witness_offered, &Evidence::clue) > 0;
    record([&](RecordingWriter& recording) { recording.write(latest); });
    analyzer.add(latest);
  }

  Nanos poll_after(Nanos time, Nanos period) const {
    return time + period - ((time - origin) % period + period) % period;
  }

  Session session;
  Analyzer analyzer;
  ProcessDirectory directory;
  bool one_sample;  // The first poll is the only one, and speaks for the moment before it.
  std::optional<RecordingWriter> writer;
  std::shared_ptr<ProcessTree> tree;
  Collector collector;
  Batch pending, latest;
  Nanos origin = 0;
  Nanos polled = 0;
  Nanos clock_offset = wall_offset();
  bool started = false;
  bool witnessing = false;
};

Monitor::Monitor(const MonitorOptions& options) : state_(std::make_unique<State>(options)) {
  Batch& facts = state_->pending;
  facts.add(state_->session);
  SourceOptions sources = options.sources;
  sources.tree = state_->tree;
  for (auto& source : open_sources(sources, facts)) add_source(std::move(source));
  for (const Device& device : facts.all<Device>()) {
    const std::vector<StoredLevel> levels = recall_levels(device);
    // Levels that the user gave come later, and so win.
    facts.all<StoredLevel>().insert(facts.all<StoredLevel>().begin(), levels.begin(), levels.end());
  }
  state_->poll(Occasion::edge);
  state_->origin = state_->polled;
}

Monitor::~Monitor() = default;

void Monitor::add_source(std::unique_ptr<Source> source) { state_->collector.add(std::move(source)); }
Batch& Monitor::pending() { return state_->pending; }
const Batch& Monitor::latest() const { return state_->latest; }
const std::shared_ptr<ProcessTree>& Monitor::tree() const { return state_->tree; }
const Analyzer& Monitor::analyzer() const { return state_->analyzer; }

std::optional<std::string> Monitor::why_no_devices() const {
  const auto cpu_only = [](const Device& device) { return device.scope == "whole host"; };
  if (!std::ranges::all_of(state_->analyzer.devices(), cpu_only)) return std::nullopt;
  return format("no GPU to measure: {}; `gpuscope doctor` says more",
                state_->analyzer.summary().unavailable["devices"]);
}

void Monitor::start(Nanos time) {
  state_->pending.add(Event{time, EventKind::start, time + wall_offset()});
  state_->origin = time + kPollDelay;
  state_->started = true;
}

void Monitor::publish() {
  state_->record([](RecordingWriter& recording) { recording.publish(); });
}

Nanos Monitor::next_poll() const { return state_->poll_after(state_->polled, state_->session.period); }

const Batch& Monitor::poll() {
  state_->poll(Occasion::routine);
  if (state_->started) publish();
  return state_->latest;
}

Summary Monitor::finish(std::optional<int> exit_code, Nanos time) {
  State& state = *state_;
  state.pending.add(Event{time, EventKind::end, exit_code});
  state.poll(Occasion::edge);
  const bool only_gpus = std::ranges::all_of(
      state.analyzer.devices(), [](const Device& device) { return device.kind == DeviceKind::gpu; });
  const bool nothing_to_wait_for = only_gpus && state.witnessing && !state.analyzer.gpu_touched();
  while (!nothing_to_wait_for && state.latest.mark < time && now() < time + kLongestCatchUp) {
    sleep_for(state.poll_after(now(), kFinePeriod) - now());
    state.poll(Occasion::routine);
  }
  state.record([](RecordingWriter& recording) { recording.close(); });
  state.writer.reset();
  state.analyzer.add(state.pending);
  state.analyzer.finish();
  Summary summary = state.analyzer.summary();
  for (const auto* devices : {&summary.devices, &summary.unused_devices, &summary.power_domains}) {
    // A home folder that cannot be written only means that later runs know less.
    for (const DeviceSummary& device : *devices) std::ignore = remember_levels(device, "an earlier run");
  }
  return summary;
}

}  // namespace gpuscope
