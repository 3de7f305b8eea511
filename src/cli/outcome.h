#pragma once

#include "analysis/summary.h"
#include "cli/command.h"
#include "util/output.h"

namespace gpuscope {

/// What `run` and `attach` do with a measurement: the options for its outputs and for CI, and their effects.
class Outcome {
 public:
  void declare(Options& options);
  /// Checks the options and opens the outputs, before anything is measured. Returns the recording's path.
  std::string prepare();
  /// Prints and writes the summary. Warns of an output that fails, and then returns false.
  bool report(const Summary& summary);
  /// 0 if the verdict meets --require-gpu and --min-busy. Otherwise says why not, and gives 122 or 123.
  int judge(const Verdict& verdict) const;
  /// Leaves any earlier JSON file as it was, if report() has not replaced it.
  void close() { json_.reset(); }
  bool quiet() const { return quiet_; }

 private:
  std::string recording_;
  std::string json_path_;
  std::string min_busy_text_;
  Maybe min_busy_;
  bool quiet_ = false;
  bool require_gpu_ = false;
  std::optional<Output> json_;
};

}  // namespace gpuscope
