#pragma once

// Gathers the runs that `compare` sets side by side.

#include <functional>

#include "analysis/compare/comparison.h"
#include "session/run.h"

namespace gpuscope {

/// A candidate that is still to be run.
struct Contender {
  Trials* trials = nullptr;  ///< Names the command, and receives the runs.
  std::string prepare;       ///< A shell command for before each run, or empty.
};

struct TrialOptions {
  RunOptions run;
  int warmup = 1;
  int runs = 5;
  bool ignore_failure = false;
  /// Before each run, with what is about to happen and the share of all runs that is done.
  std::function<void(const std::string& step, double done)> on_run;
};

/// Runs the contenders in rounds. Throws Error when one fails, or on an interrupt; the runs so far are kept.
void run_trials(const std::vector<Contender>& contenders, const TrialOptions& options);

/// Whether an argument of `compare` names a recording or a folder of them, and not a command.
bool names_recordings(const std::string& argument);
/// One run for each recording. Throws Error.
std::vector<Summary> load_runs(const std::string& path);

}  // namespace gpuscope
