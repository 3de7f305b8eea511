#pragma once

#include "session/monitor.h"

namespace gpuscope {

struct RunOptions {
  std::vector<std::string> command;
  MonitorOptions monitor;  ///< Its mode and command are filled in.
  bool inject = true;
  bool kernels = false;
  Nanos baseline = 0;   ///< How long to watch the idle board first.
  bool silent = false;  ///< Connect the command's stdin, stdout and stderr to /dev/null.
};

struct RunResult {
  Summary summary;
  int exit_code = 0;         ///< As a shell gives it.
  bool started = true;       ///< False if it could not be executed; `start_error` says why.
  bool interrupted = false;  ///< It died of a Ctrl-C that reached gpuscope too.
  std::string start_error;
};

/// Runs a command and measures it with its descendants. Throws Error only before the command starts.
RunResult run_measured(RunOptions options);

}  // namespace gpuscope
