#include <algorithm>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/source_options.h"
#include "session/merge.h"
#include "session/replay.h"
#include "session/replay_rows.h"
#include "util/output.h"
#include "util/text.h"
#include "views/html/report.h"
#include "views/job.h"
#include "views/json.h"
#include "views/perfetto/trace.h"
#include "views/summary_text.h"

namespace gpuscope {
namespace {

enum class Format { json, csv, html, perfetto };
constexpr auto names(Format) { return name_list("--json", "--csv", "--html", "--perfetto"); }

class ReportCommand : public Command {
 public:
  CommandInfo info() const override {
    return {
        "report",
        70,
        "Show a recording as text, or export it",
        {"gpuscope report train.db", "gpuscope report train.db --html train.html --perfetto train.pftrace",
         "gpuscope report train.db --from 10 --to 20 --json -",
         "gpuscope report train.db --csv rows.csv --interval 200ms", "gpuscope report rank-*.db"}};
  }

  void declare(Options& options) override {
    options.texts("FILE", "FILE", paths_, "A recording, or one for each rank of a job").required = true;
    options.text("--json", "PATH", targets_[Format::json], "Write the summary as JSON; - is stdout");
    options.text("--csv", "PATH", targets_[Format::csv], "Write a row for each device and interval");
    options.text("--html", "PATH", targets_[Format::html],
                 "Write one page with timelines and tables, which works offline");
    options.text("--perfetto", "PATH", targets_[Format::perfetto], "Write a trace for Perfetto's viewer");
    options.duration("--interval", interval_, 100 * kMillisecond,
                     "The time that a CSV row covers; 1s by default");
    options.duration("--from", from_, 0, "Leave out what came before this, counted from the start");
    options.duration("--to", to_, 0, "Leave out what came after this");
    declare_meter_log(options, meter_options_);
  }

  int run() override {
    const AnalysisOptions window{.from = from_.value_or(0), .to = to_.value_or(kNever)};
    if (window.to <= window.from) throw UsageError("--to must be later than --from");
    open_outputs();
    const std::string text = paths_.size() > 1 ? report_job(window) : report_one(window);
    for (std::optional<Output>& output : outputs_.values) {
      if (output) output->commit();
    }
    if (std::ranges::any_of(outputs_.values, [](const auto& output) { return output.has_value(); })) return 0;
    Output terminal("-");
    terminal.write(text);
    terminal.commit();
    return 0;
  }

 private:
  void open_outputs() {
    for (const Format kind : every<Format>()) {
      const std::string& target = targets_[kind];
      if (target.empty()) continue;
      if (kind != Format::json && paths_.size() > 1)
        throw UsageError(format("{} takes one recording", name_of(kind)));
      for (const std::string& path : paths_) {
        if (same_file(target, path)) throw UsageError(format("{} is the recording itself", target));
      }
      if (same_file(target, meter_options_.path)) throw UsageError(format("{} is the meter's log", target));
      for (const Format other : every<Format>()) {
        if (outputs_[other] && same_file(target, targets_[other])) {
          throw UsageError(format("{} and {} name the same file", name_of(other), name_of(kind)));
        }
      }
      if (kind == Format::perfetto && target == "-" && isatty(STDOUT_FILENO) != 0) {
        throw UsageError("a trace is binary, and stdout is a terminal: give --perfetto a file");
      }
      outputs_[kind].emplace(target);
    }
  }

  std::function<void(std::string_view)> writer(Format kind) {
    return [this, kind](std::string_view bytes) {
      if (std::optional<Output>& output = outputs_[kind]) output->write(bytes);
    };
  }

  void play(const std::string& doing, Analyzer& analyzer,
            const std::function<void(const Batch&)>& after_batch) const {
    Progress progress(format("{} {}", doing, paths_.front()));
    replay(
        paths_.front(), analyzer,
        [&](const Batch& batch, double done) {
          after_batch(batch);
          progress.update(done);
        },
        meter_);
  }

  MeterJoin join_meter() const {
    const Progress progress("Lining up " + meter_options_.path);
    return {paths_.front(), meter_options_};
  }

  std::string report_job(const AnalysisOptions& window) {
    if (!meter_options_.path.empty() || meter_options_.by_eye.idle_w || meter_options_.by_eye.load_w) {
      throw UsageError("a meter can be joined to one recording only");
    }
    const Progress progress(format("Reading {} recordings", paths_.size()));
    const Job job = merge_recordings(paths_, window.from, window.to);
    if (outputs_[Format::json]) writer(Format::json)(job_json(job));
    return job_text(job, style_for(STDOUT_FILENO));
  }

  std::string report_one(const AnalysisOptions& options) {
    meter_ = join_meter();
    const bool page = outputs_[Format::html].has_value();
    Timeline timeline;
    Lanes lanes;
    Window window;
    std::optional<perfetto::Trace> trace;
    if (outputs_[Format::perfetto]) trace.emplace(writer(Format::perfetto));
    AnalysisOptions with_timeline = options;
    if (page) with_timeline.on_slice = [&](int device, const Tally& slice) { timeline.add(device, slice); };

    Analyzer analyzer(with_timeline);
    play("Reading", analyzer, [&](const Batch& batch) {
      window.follow(batch, options);
      if (page) lanes.add(batch, window);
      if (trace) trace->add(batch, window);
    });
    const Summary summary = analyzer.summary();
    if (from_ && summary.duration_s <= 0) throw Error(format("{} ends before --from", paths_.front()));
    if (outputs_[Format::json]) writer(Format::json)(summary_json(summary));
    if (page) writer(Format::html)(html::report(summary, analyzer, timeline, lanes));
    if (outputs_[Format::csv]) {
      const Player again = [this](Analyzer& second, const auto& after_batch) {
        play("Writing rows of", second, after_batch);
      };
      replay_rows(again, options, interval_.value_or(kSecond), analyzer, writer(Format::csv));
    }
    return summary_text(summary, style_for(STDOUT_FILENO));
  }

  std::vector<std::string> paths_;
  MeterLogOptions meter_options_;
  MeterJoin meter_;
  EnumMap<Format, std::string> targets_;
  EnumMap<Format, std::optional<Output>> outputs_;
  std::optional<Nanos> interval_, from_, to_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace gpuscope
