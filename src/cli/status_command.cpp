#include "cli/command.h"
#include "cli/source_options.h"
#include "session/monitor.h"
#include "util/output.h"
#include "views/json.h"
#include "views/summary_text.h"

namespace gpuscope {
namespace {

// Sensors lag, so this much waiting shows about a quarter of a second.
constexpr Nanos kWindow = 400 * kMillisecond;

class StatusCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"status",
            40,
            "Print one snapshot of every GPU and its processes",
            {"gpuscope status", "gpuscope status --quick --json -"}};
  }

  void declare(Options& options) override {
    options.flag("--quick", monitor_.sources.quick,
                 "Leave out what needs two samples: SM, tensor and CUDA-core use");
    options.text("--json", "PATH", json_path_, "Write JSON instead; - is stdout");
    declare_sources(options, monitor_.sources);
  }

  int run() override {
    Output output(json_path_.empty() ? "-" : json_path_);
    monitor_.analysis.track_processes = true;
    Monitor monitor(monitor_);
    if (const auto why = monitor.why_no_devices()) throw Error(*why);
    if (!monitor_.sources.quick) {
      monitor.start();
      sleep_for(kWindow);
      monitor.poll();
    }
    const Summary summary = monitor.analyzer().summary();
    const std::vector<ProcessFigures> processes = monitor.analyzer().processes();
    output.write(json_path_.empty() ? snapshot_text(summary, processes, style_for(STDOUT_FILENO))
                                    : snapshot_json(summary, processes));
    output.commit();
    return 0;
  }

 private:
  MonitorOptions monitor_;
  std::string json_path_;
};

}  // namespace

std::unique_ptr<Command> status_command() { return std::make_unique<StatusCommand>(); }

}  // namespace gpuscope
