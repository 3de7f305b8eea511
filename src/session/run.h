#pragma once

#include "session/monitor.h"

namespace gpuscope {

struct RunOptions {
  std::vector<std::string> command;
  MonitorOptions monitor;  ///< Its mode and command are filled in.
  bool inject = true;
  bool kernels = false;
  /// How long to watch the idle board first. By default, only where its level cannot be known otherwise.
  std::optional<Nanos> baseline;
  bool quiet = false;   ///< Do not announce that wait.
  bool silent = false;  ///< Connect the command's stdin, stdout and stderr to /dev/null.
};

struct RunResult {
  Summary summary;
  int exit_code = 0;         ///< As a shell gives it.
  bool started = true;       ///< False if it could not be executed; `start_error` says why.
  bool interrupted = false;  ///< It died of a Ctrl-C that reached gpuscope too.
  bool signalled = false;    ///< gpuscope was asked to stop meanwhile, however the command took that.
  std::string start_error;
};

/// Runs a command and measures it with its descendants. Throws Error only before the command starts.
RunResult run_measured(RunOptions options);

}  // namespace gpuscope
