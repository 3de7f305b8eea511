#pragma once

#include "session/monitor.h"
#include "sources/procfs/inspector.h"

namespace gpuscope {

/// Whom an Inquiry is about: a command that gpuscope has just executed, or a process that was already
/// running.
struct Target {
  int pid = 0;
  std::vector<std::string> command;      ///< Empty for a process that was already running.
  std::vector<std::string> environment;  ///< What was added to the command's, for the witness.
};

/// Gathers a Monitor's evidence for the verdict. Poll and finish the Monitor through this.
class Inquiry {
 public:
  Inquiry(Monitor& monitor, const SourceOptions& sources, Target target);

  void poll();
  /// Unless a kernel was seen, looks for the cause first.
  Summary finish(std::optional<int> exit_code, Nanos time);

 private:
  void examine(ProgramFiles files);

  Monitor& monitor_;
  std::string sysroot_;
  Target target_;
  Nanos children_cpu_before_;
  Inspector inspector_;
};

}  // namespace gpuscope
