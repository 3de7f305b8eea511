#pragma once

#include <optional>
#include <string>
#include <vector>

#include "util/clock.h"
#include "util/files.h"

namespace gpuscope {

/// One of gpuscope's own programs, which answers in lines on stdout and exits at the end of its stdin. So
/// it goes when gpuscope does, however that ends. It has its own process group, which keeps the terminal's
/// signals from it.
class HelperProcess {
 public:
  /// `words` starts with the program's path. Throws Error.
  explicit HelperProcess(const std::vector<std::string>& words);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  /// Waits until it has exited, and so has let go of the GPU.
  ~HelperProcess();

  int pid() const { return pid_; }
  /// Sends an empty line.
  void prompt();
  /// Empty if no line came by `deadline`, or if it has closed().
  std::optional<std::string> read_line(Nanos deadline);
  bool closed() const { return closed_; }

 private:
  Descriptor socket_;
  int pid_ = 0;
  std::string buffer_;
  size_t taken_ = 0;
  bool closed_ = false;
};

}  // namespace gpuscope
