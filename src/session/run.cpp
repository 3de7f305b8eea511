#include "session/run.h"

#include "session/calibration.h"
#include "session/child.h"
#include "session/idle_wait.h"
#include "session/inquiry.h"
#include "sources/witness/witness_source.h"
#include "util/text.h"

namespace gpuscope {
namespace {

/// Calls `poll` whenever the monitor is due, until the command ends or `deadline` passes.
std::optional<ChildExit> follow(const Monitor& monitor, Child& child, Nanos deadline, auto&& poll) {
  for (;;) {
    const std::optional<ChildExit> exit = child.wait_until(std::min(monitor.next_poll(), deadline));
    if (exit || now() >= deadline) return exit;
    if (now() >= monitor.next_poll()) poll();
  }
}

Nanos baseline_for(const Monitor& monitor, const RunOptions& options) {
  if (options.baseline || !wants_idle_wait(monitor.analyzer())) return options.baseline.value_or(0);
  if (!options.quiet && !options.silent) {
    warn(format("watching the idle board for {:g} s; `gpuscope calibrate` makes this unnecessary",
                to_seconds(kIdleWait)));
  }
  return kIdleWait;
}

std::vector<std::string> add_witness(Monitor& monitor, const RunOptions& options) {
  if (!options.inject) {
    monitor.pending().add(
        Evidence{.time = now(), .clue = Clue::witness_withheld, .text = "--no-inject was given"});
    return {};
  }
  Witness witness = offer_witness(monitor.analyzer().devices(), options.kernels, monitor.pending());
  if (witness.source) monitor.add_source(std::move(witness.source));
  return witness.environment;
}

}  // namespace

RunResult run_measured(RunOptions options) {
  // Sampling counters adds power, which can be told from the program's only by a level measured beforehand.
  const SourceOptions& sources = options.monitor.sources;
  const auto levels = sources.counter_period ? calibrate_if_needed(sources) : std::vector<StoredLevel>();
  Child child(options.command, options.silent);
  options.monitor.mode = Mode::run;
  options.monitor.command = shell_quoted(options.command);
  Monitor monitor(options.monitor);
  for (const StoredLevel& level : levels) monitor.pending().add(level);
  monitor.tree()->follow(getpid(), false);
  const std::vector<std::string> environment = add_witness(monitor, options);

  RunResult result;
  std::optional<ChildExit> exit =
      follow(monitor, child, now() + baseline_for(monitor, options), [&] { monitor.poll(); });
  const Nanos start = now();
  if (exit) {
    result.start_error = "stopped before the command started";
  } else {
    result.start_error = child.release(environment).value_or("");
  }
  result.started = result.start_error.empty();
  if (result.started) {
    monitor.start(start);
    Inquiry inquiry(monitor, sources, {child.pid(), options.command, environment});
    exit = follow(monitor, child, kNever, [&] { inquiry.poll(); });
    if (exit) result.summary = inquiry.finish(exit->code, exit->time);
  }
  while (!exit) exit = child.wait_until(now() + kSecond);
  result.exit_code = exit->code;
  result.interrupted = exit->interrupted;
  result.signalled = exit->signalled;
  return result;
}

}  // namespace gpuscope
