#pragma once

#include "analysis/analyzer.h"
#include "sources/open_sources.h"
#include "sources/procfs/process_tree.h"

namespace gpuscope {

/// GPM's own period, and the finest useful one.
constexpr Nanos kFinePeriod = 100 * kMillisecond;

struct MonitorOptions {
  Mode mode = Mode::watch;
  std::string command;
  /// Between polls. At most a second is used, since the driver's power history is short.
  Nanos period = kFinePeriod;
  SourceOptions sources;
  AnalysisOptions analysis;
  std::string recording;  ///< A path, "-", or empty for none.
};

/// A live measurement: sources, feeding the analyzer and an optional recording. Use it from one thread.
///
///     Monitor monitor(options);
///     monitor.start();
///     while (sleep_until(monitor.next_poll())) monitor.poll();
///     Summary summary = monitor.finish();
class Monitor {
 public:
  /// Opens the sources and polls them once. Throws Error only if the recording cannot be made.
  explicit Monitor(const MonitorOptions& options);
  ~Monitor();

  void add_source(std::unique_ptr<Source> source);
  /// Samples added here go out with the next poll.
  Batch& pending();
  /// What the last poll gave.
  const Batch& latest() const;
  /// Whose GPU processes count as our own. Sources may keep a copy.
  const std::shared_ptr<ProcessTree>& tree() const;

  /// Marks the start of what is measured. What was polled earlier serves as a baseline.
  void start(Nanos time = now());
  /// Gives the recording its name. Until then a failure leaves an existing file as it was; the first
  /// poll after start() does this unasked.
  void publish();
  Nanos next_poll() const;
  /// Reads every source, waiting at most 250 ms for one that hangs. Returns what they gave. A recording
  /// that can no longer be written is given up, with a warning and a data loss.
  const Batch& poll();
  /// Marks the end, waits for the sensors to catch up, closes the recording, and remembers the idle and
  /// open-context levels that were seen.
  Summary finish(std::optional<int> exit_code = std::nullopt, Nanos time = now());

  const Analyzer& analyzer() const;
  /// Why there is nothing to watch, if no device has any sensor.
  std::optional<std::string> why_no_devices() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuscope
