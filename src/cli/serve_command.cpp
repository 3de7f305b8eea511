#include "cli/metrics_server.h"
#include "cli/source_options.h"
#include "session/interrupt.h"
#include "session/monitor.h"
#include "util/files.h"
#include "util/text.h"
#include "views/prometheus.h"

namespace gpuscope {
namespace {

class ServeCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"serve",
            90,
            "Export device, process and job metrics to Prometheus",
            {"gpuscope serve", "gpuscope serve --listen 0.0.0.0:9400 --dcgm-names"}};
  }

  void declare(Options& options) override {
    options.text("--listen", "HOST:PORT", listen_, "Where to answer; 127.0.0.1:9410 by default");
    options.flag("--dcgm-names", dcgm_names_, "Also export dcgm-exporter's names, units and labels");
    options.duration("--interval", interval_, kFinePeriod,
                     "Time between readings; 1 s by default and at most");
    declare_sources(options, sources_, kFinePeriod);
  }

  int run() override {
    MetricsServer server(listen_);
    catch_interrupts();
    RunningTotals totals;
    const Analyzer* analyzer = nullptr;  // No slice is given before start().
    const auto on_slice = [&](int device, const Tally& slice) { totals.add(*analyzer, device, slice); };
    Monitor monitor({.period = interval_.value_or(kSecond),
                     .sources = sources_,
                     .analysis = {.track_processes = true, .on_slice = on_slice}});
    analyzer = &monitor.analyzer();
    if (const auto why = monitor.why_no_devices()) throw Error(*why);

    monitor.start();
    for (bool announced = false; sleep_until(monitor.next_poll());) {
      totals.refresh(*analyzer, monitor.poll());
      server.publish(metrics_page(totals, analyzer->session(), dcgm_names_));
      if (!std::exchange(announced, true)) warn(format("serving http://{}/metrics", server.address()));
    }
    monitor.finish();  // Remembers the idle level, which a restart on a busy GPU could not see.
    return 0;
  }

 private:
  std::string listen_ = "127.0.0.1:9410";
  bool dcgm_names_ = false;
  std::optional<Nanos> interval_;
  SourceOptions sources_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace gpuscope
