#include <csignal>
#include <set>

#include "analysis/intervals.h"
#include "cli/command.h"
#include "cli/source_options.h"
#include "session/interrupt.h"
#include "session/monitor.h"
#include "util/files.h"
#include "util/text.h"
#include "views/rows.h"

namespace gpuscope {
namespace {

constexpr Nanos kShortestInterval = 200 * kMillisecond;

class WatchCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"watch",
            50,
            "Print a row for each GPU and interval: tensor cores, CUDA cores, power",
            {"gpuscope watch --interval 1s",
             "gpuscope watch --interval 200ms --duration 1m --format csv > gpu.csv",
             "gpuscope watch -o night.db"}};
  }

  void declare(Options& options) override {
    options.duration("-i,--interval", interval_, kShortestInterval,
                     "The time that a row covers; 1s by default, 200ms at least");
    options.duration("-d,--duration", duration_, kShortestInterval, "Stop after this long, not at Ctrl-C");
    options.integer("-n,--count", "N", count_, 1, 1'000'000, "Stop after this many intervals");
    options.choice("--format", {"table", "csv", "jsonl"}, format_, "How to print rows");
    options.text("-o,--output", "FILE", monitor_.recording, "Keep a recording");
    declare_sources(options, monitor_.sources, 10 * kMillisecond);
  }

  int run() override {
    if (monitor_.recording == "-") throw UsageError("the rows go to stdout, so the recording cannot");
    const Nanos interval = interval_.value_or(kSecond);
    if (count_ > 0 && interval < kNever / count_)
      duration_ = std::min(duration_.value_or(kNever), count_ * interval);
    Intervals intervals(interval);
    monitor_.period = interval;
    monitor_.analysis.to = duration_.value_or(kNever);
    monitor_.analysis.on_slice = [&](int device, const Tally& slice) { intervals.add(device, slice); };
    Monitor monitor(monitor_);
    if (const auto why = monitor.why_no_devices()) throw Error(*why);
    catch_interrupts();
    signal(SIGPIPE, SIG_IGN);  // A reader that leaves ends the watch, and the recording is still closed.

    const Nanos start = now();
    started_unix_ns_ = start + wall_offset();
    monitor.start(start);
    print(row_header(layout()));
    const Nanos end = start + duration_.value_or(kNever);
    const auto print_row = [&](int device, const Tally& tally) {
      print_device(monitor.analyzer().describe(device, tally));
    };
    while (write_error_ == 0 && monitor.analyzer().settled() < end && sleep_until(monitor.next_poll())) {
      explain(monitor.latest());
      monitor.poll();
      intervals.drain(print_row);
    }
    monitor.finish(std::nullopt, std::min(end, now()));
    intervals.drain(print_row, true);
    errno = write_error_;
    if (write_error_ != 0 && write_error_ != EPIPE) throw Error("cannot write to stdout: " + errno_text());
    return 0;
  }

 private:
  RowFormat layout() const { return *from_name<RowFormat>(format_); }

  void print(const std::string& text) {
    if (write_error_ == 0 && !write_all(STDOUT_FILENO, text)) write_error_ = errno;
  }

  void print_device(const DeviceSummary& device) {
    print(row_text(layout(), device, started_unix_ns_));
    const auto why = device.unavailable.find("activity.tensor");
    if (why != device.unavailable.end()) say_once("no tensor or CUDA-core figures: " + why->second);
  }

  void explain(const Batch& batch) {
    for (const Note& note : batch.all<Note>()) {
      const bool general = note.kind == NoteKind::absent && note.device == kNoDevice;
      if (general && !note.text.empty()) say_once(format("not measured ({}): {}", note.key, note.text));
    }
  }

  void say_once(const std::string& message) {
    if (said_.insert(message).second) warn(message);
  }

  MonitorOptions monitor_;
  std::optional<Nanos> interval_, duration_;
  int count_ = 0;
  std::string format_ = "table";
  int64_t started_unix_ns_ = 0;
  int write_error_ = 0;
  std::set<std::string> said_;
};

}  // namespace

std::unique_ptr<Command> watch_command() { return std::make_unique<WatchCommand>(); }

}  // namespace gpuscope
