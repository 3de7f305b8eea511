#include <algorithm>
#include <array>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/source_options.h"
#include "cli/sweep.h"
#include "session/interrupt.h"
#include "session/trials.h"
#include "util/output.h"
#include "util/text.h"
#include "views/comparison_text.h"
#include "views/html/comparison_html.h"

namespace gpuscope {
namespace {

constexpr int kMostRuns = 10'000;

struct Export {
  const char* option;
  const char* help;
  std::string (*render)(const Comparison&);
  std::string path;
  std::optional<Output> output;
};

class CompareCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"compare",
            60,
            "Run commands repeatedly and compare their time, energy and GPU use",
            {"gpuscope compare 'python train.py' 'python train.py --amp'",
             "gpuscope compare -L batch 16,64,256 'python infer.py --batch {batch}' --csv sweep.csv",
             "gpuscope compare before.gpuscope after.gpuscope"}};
  }

  void declare(Options& options) override {
    options.texts("COMMAND", "COMMAND", arguments_, "Shell commands, recordings, or folders of recordings")
        .required = true;
    options.integer("-r,--runs", "N", trial_.runs, 1, kMostRuns, "Measured runs of each command (default 5)");
    options.integer("-w,--warmup", "N", trial_.warmup, 0, kMostRuns,
                    "Unmeasured runs of each, first (default 1)");
    options
        .texts("-L,--parameter-list", "NAME VALUES", lists_, "Replace {NAME} with each comma-separated value")
        .values = 2;
    options
        .texts("-P,--parameter-scan", "NAME MIN MAX", scans_,
               "Replace {NAME} with each number from MIN to MAX")
        .values = 3;
    options.text("-D,--parameter-step-size", "STEP", step_, "The step of a scan (default 1)");
    options.texts("-n,--command-name", "NAME", names_, "A name for each command, in order");
    options.text("-p,--prepare", "COMMAND", prepare_, "Run this, unmeasured, before every run");
    options.flag("-i,--ignore-failure", trial_.ignore_failure, "Go on when a command fails");
    options.flag("--show-output", show_output_, "Let the commands use the terminal");
    options.duration("--baseline", trial_.run.baseline, 0,
                     "Watch the idle board for this long before every run");
    options.flag("--no-inject", trial_.run.inject, "Load nothing into the commands", false);
    declare_sources(options, trial_.run.monitor.sources, 10 * kMillisecond);
    for (Export& target : exports_) options.text(target.option, "PATH", target.path, target.help);
  }

  int run() override {
    const std::vector<Contender> contenders = gather();
    open_exports();
    std::string failure;
    try {
      measure(contenders);
    } catch (const Error& error) {
      failure = error.what();
    }
    // Hours of runs are not lost to a late failure. Without the reference, though, changes would mislead.
    const bool has_reference = !trials_.front().runs.empty();
    std::erase_if(trials_, [](const Trials& trials) { return trials.runs.empty(); });
    if (has_reference) show(compare(trials_));
    if (!failure.empty())
      throw Error(failure + (has_reference ? ". The results are from the runs before that" : ""));
    return 0;
  }

 private:
  std::vector<Parameter> parameters() const {
    std::vector<Parameter> all;
    for (size_t i = 0; i + 1 < lists_.size(); i += 2) all.push_back(parameter_list(lists_[i], lists_[i + 1]));
    for (size_t i = 0; i + 2 < scans_.size(); i += 3) {
      all.push_back(parameter_scan(scans_[i], scans_[i + 1], scans_[i + 2], step_.empty() ? "1" : step_));
    }
    if (scans_.empty() && !step_.empty()) throw UsageError("--parameter-step-size needs --parameter-scan");
    return all;
  }

  /// Fills trials_, with the runs of those that are recordings. Returns the others.
  std::vector<Contender> gather() {
    if (names_.size() > arguments_.size()) throw UsageError("there are more names than commands");
    names_.resize(arguments_.size());
    std::vector<Candidate> patterns;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (trim(arguments_[i]).empty()) throw UsageError("a command is empty");
      patterns.push_back({names_[i], arguments_[i]});
    }
    for (Candidate& candidate : expand(patterns, prepare_, parameters()))
      trials_.push_back({std::move(candidate)});

    std::vector<Contender> contenders;
    for (Trials& trials : trials_) {
      std::string& command = trials.candidate.command;
      if (!names_recordings(command)) {
        contenders.push_back({&trials, substituted(prepare_, trials.candidate)});
        continue;
      }
      const Progress progress("reading " + printable(command));
      for (const Export& target : exports_) {
        if (same_file(target.path, command))
          throw UsageError(format("{} would overwrite the recording {}", target.option, command));
      }
      trials.runs = load_runs(command);
      command = trials.runs.front().session.command;
    }
    return contenders;
  }

  void open_exports() {
    for (Export& target : exports_) {
      if (target.path.empty()) continue;
      if (std::ranges::count(exports_, target.path, &Export::path) > 1) {
        throw UsageError(format("two exports go to {}", target.path == "-" ? "stdout" : target.path));
      }
      target.output.emplace(target.path);
    }
  }

  void measure(const std::vector<Contender>& contenders) {
    catch_interrupts();
    std::optional<Progress> progress;
    trial_.run.silent = !show_output_;
    trial_.on_run = [&](const std::string& step, double done) {
      if (show_output_) return warn(step);
      if (!progress) progress.emplace("");
      progress->relabel(printable(step));
      progress->update(done);
    };
    run_trials(contenders, trial_);
  }

  void show(const Comparison& comparison) {
    const int fd = std::ranges::count(exports_, "-", &Export::path) > 0 ? STDERR_FILENO : STDOUT_FILENO;
    const bool shown = write_all(fd, comparison_text(comparison, style_for(fd)));
    const std::string reason = errno_text();
    for (Export& target : exports_) {
      if (!target.output) continue;
      target.output->write(target.render(comparison));
      target.output->commit();
    }
    if (!shown) throw Error("cannot write the comparison: " + reason);
  }

  std::vector<std::string> arguments_, names_, lists_, scans_;
  std::string step_, prepare_;
  bool show_output_ = false;
  TrialOptions trial_;
  std::vector<Trials> trials_;
  std::array<Export, 4> exports_{{
      {"--json", "Write every run and statistic as JSON (- is stdout)", comparison_json},
      {"--csv", "Write a row for each command", comparison_csv},
      {"--markdown", "Write a Markdown table", comparison_markdown},
      {"--html", "Write a page with charts", comparison_html},
  }};
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace gpuscope
