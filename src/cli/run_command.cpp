#include <csignal>

#include "cli/outcome.h"
#include "cli/source_options.h"
#include "session/run.h"

namespace gpuscope {
namespace {

constexpr int kFailedToStart = 125;
constexpr Nanos kPeriodNotGiven = 0;

class RunCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"run",
            10,
            "Measure a command and its descendants; the summary goes to stderr",
            {"gpuscope run -- python train.py", "gpuscope run -o train.db --json summary.json -- ./train",
             "gpuscope run --kernels --counters -- python infer.py",
             "gpuscope run --require-gpu -- pytest tests/gpu"},
            kFailedToStart,
            kFailedToStart};
  }

  void declare(Options& options) override {
    outcome_.declare(options);
    options.flag("--kernels", run_.kernels, "Trace kernels, copies and NVTX ranges");
    options.flag("--no-inject", run_.inject, "Load nothing into the program", false);
    options.duration("--baseline", run_.baseline, 0, "Watch the idle board this long before starting");
    declare_sources(options, run_.monitor.sources, kPeriodNotGiven);
    options.rest(run_.command);
  }

  int run() override {
    if (run_.command.empty()) throw UsageError("no command to run");
    if (run_.kernels && !run_.inject) throw UsageError("--kernels loads a tracer, which --no-inject forbids");
    // Fine samples cost CPU, and only telling kernels apart needs them.
    std::optional<Nanos>& counter_period = run_.monitor.sources.counter_period;
    run_.monitor.sources.every_pipe = run_.kernels;
    if (counter_period == kPeriodNotGiven) counter_period = (run_.kernels ? 1 : 10) * kMillisecond;
    run_.monitor.recording = outcome_.prepare();
    run_.quiet = outcome_.quiet();

    const RunResult result = run_measured(run_);
    signal(SIGPIPE, SIG_IGN);  // From here on, the exit status is the command's whatever happens.
    signal(SIGXFSZ, SIG_IGN);
    result.started ? void(outcome_.report(result.summary)) : warn(result.start_error);
    outcome_.close();
    if (result.interrupted) {
      signal(SIGINT, SIG_DFL);  // A shell stops its script only if its child died of the Ctrl-C too.
      raise(SIGINT);
    }
    return result.exit_code == 0 ? outcome_.judge(result.summary.verdict) : result.exit_code;
  }

 private:
  RunOptions run_;
  Outcome outcome_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace gpuscope
