#include "session/trials.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "session/calibration.h"
#include "session/child.h"
#include "session/interrupt.h"
#include "session/replay.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr int kNotFound = 127;

std::vector<std::string> through_shell(const std::string& command) { return {"/bin/sh", "-c", command}; }

/// While a command runs, signals for gpuscope go to it, and only `signalled` shows them.
void stop_if_interrupted(bool signalled = false) {
  if (signalled || interrupted()) throw Error("interrupted");
}

[[noreturn]] void fail(const std::string& command, int exit_code, bool silent, std::string_view otherwise) {
  throw Error(format("'{}' exited with status {}{}{}{}", command, exit_code,
                     exit_code == kNotFound ? " (no such command or recording)" : "",
                     silent ? "; --show-output shows why" : "", exit_code == kNotFound ? "" : otherwise));
}

void prepare(const std::string& command, bool silent) {
  std::optional<ChildExit> exit;
  {
    Child child(through_shell(command), silent);
    child.release({});
    while (!exit) exit = child.wait_until(now() + kSecond);
  }
  stop_if_interrupted(exit->signalled);
  if (exit->code != 0) fail(command, exit->code, silent, "");
}

Summary run_once(const Contender& contender, const TrialOptions& options) {
  stop_if_interrupted();
  if (!contender.prepare.empty()) prepare(contender.prepare, options.run.silent);
  const std::string& command = contender.trials->candidate.command;
  RunOptions run = options.run;
  run.command = through_shell(command);
  RunResult result = run_measured(std::move(run));
  stop_if_interrupted(result.signalled);
  if (!result.started) throw Error(result.start_error);
  if (result.exit_code != 0 && !options.ignore_failure) {
    fail(command, result.exit_code, options.run.silent, "; --ignore-failure measures it all the same");
  }
  return std::move(result.summary);
}

bool is_folder(const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 && S_ISDIR(file.st_mode);
}

bool is_sqlite(const std::string& path) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::array<char, kMagic.size()> start{};
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return pread(file.get(), start.data(), start.size(), 0) > 0 && std::ranges::equal(start, kMagic);
}

Summary summary_of(const std::string& recording) {
  Analyzer analyzer;
  replay(recording, analyzer);
  return analyzer.summary();
}

}  // namespace

void run_trials(const std::vector<Contender>& contenders, const TrialOptions& options) {
  if (contenders.empty()) return;
  // Runs that follow each other never leave the board alone for long enough to show its levels.
  calibrate_if_needed(options.run.monitor.sources);
  std::vector<Contender> order = contenders;
  const double total = static_cast<double>(order.size()) * (options.warmup + options.runs);
  int done = 0;
  for (int round = -options.warmup; round < options.runs; ++round) {
    for (const Contender& contender : order) {
      const std::string step = round < 0 ? "warm-up" : format("run {} of {}", round + 1, options.runs);
      options.on_run(format("{}: {}", step, contender.trials->candidate.name), done++ / total);
      Summary summary = run_once(contender, options);
      if (round >= 0) contender.trials->runs.push_back(std::move(summary));
    }
    // A B, B A: a GPU that is warming up then favours neither.
    std::ranges::reverse(order);
  }
}

bool names_recordings(const std::string& argument) {
  // Another file that cannot be run is taken for one too, so that the reader says what is wrong with it.
  const bool only_data = argument.find('.') != std::string::npos && access(argument.c_str(), F_OK) == 0 &&
                         access(argument.c_str(), X_OK) != 0;
  return only_data || is_folder(argument) || is_sqlite(argument);
}

std::vector<Summary> load_runs(const std::string& path) {
  if (!is_folder(path)) return {summary_of(path)};
  std::vector<Summary> runs;
  for (const std::string& name : list_folder(path)) {
    const std::string file = format("{}/{}", path, name);
    if (!name.starts_with('.') && is_sqlite(file)) runs.push_back(summary_of(file));
  }
  if (runs.empty()) throw Error(format("the folder {} holds no recordings", path));
  return runs;
}

}  // namespace gpuscope
