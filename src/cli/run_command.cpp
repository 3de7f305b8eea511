#include <csignal>

#include "cli/command.h"
#include "cli/source_options.h"
#include "session/run.h"
#include "util/output.h"
#include "views/json.h"
#include "views/summary_text.h"

namespace gpuscope {
namespace {

constexpr int kFailedToStart = 125;

class RunCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"run",
            10,
            "Measure a command and its descendants; the summary goes to stderr",
            {"gpuscope run -- python train.py", "gpuscope run -o train.db --json summary.json -- ./train",
             "gpuscope run --kernels --counters -- python infer.py"},
            kFailedToStart,
            kFailedToStart};
  }

  void declare(Options& options) override {
    options.text("-o,--output", "FILE", run_.monitor.recording, "Keep the recording");
    options.text("--json", "PATH", json_path_, "Write the summary as JSON; - is stdout");
    options.flag("-q,--quiet", quiet_, "Print no summary");
    options.flag("--kernels", run_.kernels, "Trace kernels, copies and NVTX ranges");
    options.flag("--no-inject", run_.inject, "Load nothing into the program", false);
    options.duration("--baseline", baseline_, 0, "Watch the idle board this long before starting");
    declare_sources(options, run_.monitor.sources, kMillisecond);
    options.rest(run_.command);
  }

  int run() override {
    if (run_.command.empty()) throw UsageError("no command to run");
    if (run_.kernels && !run_.inject) throw UsageError("--kernels loads a tracer, which --no-inject forbids");
    if (!json_path_.empty() && same_file(json_path_, run_.monitor.recording)) {
      throw UsageError("--json and --output name the same file");
    }
    run_.baseline = baseline_.value_or(0);
    std::optional<Output> json;
    if (!json_path_.empty()) json.emplace(json_path_);

    const RunResult result = run_measured(run_);
    signal(SIGPIPE, SIG_IGN);  // From here on, the exit status is the command's whatever happens.
    signal(SIGXFSZ, SIG_IGN);
    result.started ? report(result.summary, json) : warn(result.start_error);
    json.reset();
    if (result.interrupted) {
      signal(SIGINT, SIG_DFL);  // A shell stops its script only if its child died of the Ctrl-C too.
      raise(SIGINT);
    }
    return result.exit_code;
  }

 private:
  void report(const Summary& summary, std::optional<Output>& json) const {
    if (!quiet_) write_all(STDERR_FILENO, summary_text(summary, style_for(STDERR_FILENO)));
    if (!json) return;
    try {
      json->write(summary_json(summary));
      json->commit();
    } catch (const Error& error) {
      warn(error.what());
    }
  }

  RunOptions run_;
  std::string json_path_;
  std::optional<Nanos> baseline_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace gpuscope
