#include "cli/command.h"
#include "cli/live_feed.h"
#include "cli/source_options.h"
#include "cli/terminal.h"
#include "session/interrupt.h"
#include "util/text.h"
#include "views/top/screen.h"
#include "views/units.h"

namespace gpuscope {
namespace {

class TopCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"top",
            30,
            "Show every GPU and its processes live, with graphs of what the work runs on",
            {"gpuscope top", "gpuscope top --counters", "gpuscope top --replay night.db --speed 60"}};
  }

  void declare(Options& options) override {
    options.duration("-i,--interval", interval_, 200 * kMillisecond,
                     "The time that a column covers; 1s by default, 200ms at least");
    options.text("--replay", "FILE", replay_.path, "Play a recording instead");
    options.number("--speed", "FACTOR", speed_, 0.01, 1e6, "Play it this many times as fast");
    options.duration("--from", from_, 0, "Start playing this long into it");
    options.duration("--to", to_, kMillisecond, "Stop playing this long into it");
    declare_sources(options, monitor_.sources, 10 * kMillisecond);
  }

  int run() override {
    check_options();
    catch_interrupts();
    const auto feed = std::make_shared<LiveFeed>(interval_.value_or(kSecond));
    {
      Terminal terminal;
      replaying() ? feed->replay(replay_) : feed->watch(monitor_);
      interact(terminal, *feed);
    }
    if (!feed->stop()) _exit(0);
    return 0;
  }

 private:
  bool replaying() const { return !replay_.path.empty(); }

  void check_options() {
    if (!replaying() && (speed_ || from_ || to_))
      throw UsageError("--speed, --from and --to go with --replay");
    if (replaying() && monitor_.sources.counter_period)
      throw UsageError("--counters is for live GPUs, not --replay");
    if (interval_ > 3600 * kSecond) throw UsageError("--interval can be 1h at most");
    replay_ = {replay_.path, speed_.value_or(1), from_.value_or(0), to_.value_or(kNever)};
    if (replay_.from > replay_.to) throw UsageError("--from is after --to");
  }

  std::string status(const LiveState& state, bool ended) const {
    if (!replaying()) return state.gpus.empty() && state.domains.empty() ? "waiting for the driver" : "";
    const std::string file = replay_.path.substr(replay_.path.rfind('/') + 1);
    return format("replay {} {} of {}", ended ? "ended at" : "at", seconds_text(state.elapsed_s), file);
  }

  void interact(Terminal& terminal, LiveFeed& feed) const {
    top::Controls controls;
    std::optional<LiveState> frozen;
    std::optional<std::vector<top::Key>> keys(std::in_place);
    for (; keys && !interrupted(); keys = terminal.wait(feed.descriptor())) {
      top::Canvas canvas = terminal.canvas();
      feed.read([&](const LiveState& state, bool ended) {
        for (const top::Key key : *keys) controls.press(key, state);
        if (controls.paused && !frozen) frozen = state;
        if (!controls.paused) frozen.reset();
        const LiveState& shown = frozen ? *frozen : state;
        top::draw_screen(canvas, shown, controls, status(shown, ended));
      });
      if (controls.quit) return;
      if (replaying()) feed.hold(controls.paused);
      terminal.show(canvas);
    }
  }

  MonitorOptions monitor_;
  ReplayOptions replay_;
  Maybe speed_;
  std::optional<Nanos> interval_, from_, to_;
};

}  // namespace

std::unique_ptr<Command> top_command() { return std::make_unique<TopCommand>(); }

}  // namespace gpuscope
