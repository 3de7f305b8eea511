#include <csignal>

#include "cli/outcome.h"
#include "cli/source_options.h"
#include "session/attach.h"
#include "session/interrupt.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr int kLargestPid = 1 << 22;

class AttachCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"attach",
            20,
            "Measure a running process and its descendants; the summary goes to stderr",
            {"gpuscope attach 4242 --duration 10", "gpuscope attach $(pgrep -of h2o.jar) -o h2o.db"}};
  }

  void declare(Options& options) override {
    options.integer("pid", "PID", pid_, 1, kLargestPid, "The process").required = true;
    options.duration("-d,--duration", duration_, kFinePeriod,
                     "Stop after this long, and not only at its end or Ctrl-C");
    outcome_.declare(options);
    declare_sources(options, monitor_.sources, 10 * kMillisecond);
  }

  int run() override {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    monitor_.recording = outcome_.prepare();
    catch_interrupts();
    if (!duration_ && !outcome_.quiet() && isatty(STDERR_FILENO) != 0 && read_status(pid_)) {
      warn(format("measuring process {} until it ends; Ctrl-C gives the summary", pid_));
    }
    const Summary summary = attach_measured(pid_, duration_, monitor_);
    return outcome_.report(summary) ? outcome_.judge(summary.verdict) : 1;
  }

 private:
  int pid_ = 0;
  std::optional<Nanos> duration_;
  MonitorOptions monitor_;
  Outcome outcome_;
};

}  // namespace

std::unique_ptr<Command> attach_command() { return std::make_unique<AttachCommand>(); }

}  // namespace gpuscope
