#include "analysis/intervals.h"
#include "cli/command.h"
#include "session/replay.h"
#include "util/output.h"
#include "util/text.h"
#include "views/json.h"
#include "views/rows.h"
#include "views/summary_text.h"

namespace gpuscope {
namespace {

class ReportCommand : public Command {
 public:
  CommandInfo info() const override {
    return {"report",
            70,
            "Show a recording as text, or export it",
            {"gpuscope report train.db", "gpuscope report train.db --from 10 --to 20 --json -",
             "gpuscope report train.db --csv rows.csv --interval 200ms"}};
  }

  void declare(Options& options) override {
    options.text("FILE", "FILE", path_, "A recording").required = true;
    options.text("--json", "PATH", json_path_, "Write the summary as JSON; - is stdout");
    options.text("--csv", "PATH", csv_path_, "Write a row for each device and interval");
    options.duration("--interval", interval_, 100 * kMillisecond,
                     "The time that a CSV row covers; 1s by default");
    options.duration("--from", from_, 0, "Leave out what came before this, counted from the start");
    options.duration("--to", to_, 0, "Leave out what came after this");
  }

  int run() override {
    const AnalysisOptions window{.from = from_.value_or(0), .to = to_.value_or(kNever)};
    if (window.to <= window.from) throw UsageError("--to must be later than --from");
    for (const std::string& output : {json_path_, csv_path_}) {
      if (same_file(output, path_)) throw UsageError(format("{} is the recording itself", output));
    }
    if (same_file(json_path_, csv_path_)) throw UsageError("--json and --csv name the same file");
    std::optional<Output> json, csv;
    if (!json_path_.empty()) json.emplace(json_path_);
    if (!csv_path_.empty()) csv.emplace(csv_path_);

    Analyzer analyzer(window);
    replay(path_, analyzer);
    const Summary summary = analyzer.summary();
    if (from_ && summary.duration_s <= 0) throw Error(format("{} ends before --from", path_));
    if (json) json->write(summary_json(summary)), json->commit();
    if (csv) write_rows(window, analyzer, summary, *csv);
    if (json || csv) return 0;
    Output text("-");
    text.write(summary_text(summary, style_for(STDOUT_FILENO)));
    text.commit();
    return 0;
  }

 private:
  // A second pass, so that early rows too are split by the levels that the whole recording shows.
  void write_rows(AnalysisOptions options, const Analyzer& whole, const Summary& summary, Output& csv) const {
    Intervals intervals(interval_.value_or(kSecond));
    options.on_slice = [&](int device, const Tally& slice) { intervals.add(device, slice); };
    const auto write_row = [&](int device, const Tally& tally) {
      csv.write(row_text(RowFormat::csv, whole.describe(device, tally), summary.started_unix_ns));
    };
    csv.write(row_header(RowFormat::csv));
    Analyzer again(options);
    replay(path_, again, [&](const Batch&, double) { intervals.drain(write_row); });
    intervals.drain(write_row, true);
    csv.commit();
  }

  std::string path_, json_path_, csv_path_;
  std::optional<Nanos> interval_, from_, to_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace gpuscope
