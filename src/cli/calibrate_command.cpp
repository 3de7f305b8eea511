#include <algorithm>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/source_options.h"
#include "session/calibration.h"
#include "session/interrupt.h"
#include "util/files.h"
#include "util/text.h"
#include "views/units.h"

namespace gpuscope {
namespace {

std::string label_of(LevelKind kind) {
  return std::string(name_list("idle board", "open context", "with counters")[static_cast<size_t>(kind)]);
}

std::string title_of(const Device& device) {
  return printable(device.kind == DeviceKind::domain ? device.name
                                                     : format("GPU {}, {}", device.id, device.name));
}

std::string levels_text(const CalibratedDevice& subject, const TextStyle& style) {
  std::vector<std::vector<std::string>> rows;
  for (const LevelKind kind : every<LevelKind>()) {
    const std::optional<Level>& level = subject.levels[kind];
    if (!level) continue;
    rows.push_back({label_of(kind), format("{:.2f} W", level->watts.value),
                    format("{} {:.2f}", style.unicode ? "±" : "+-", level->watts.error),
                    level->temperature_c ? format("at {:.0f} C", *level->temperature_c) : ""});
  }
  if (rows.empty()) return "";
  return bold(title_of(subject.device), style) + '\n' + table(rows, "lrll", 2) +
         (subject.path.empty() ? "" : format("  stored in {}\n", printable(subject.path)));
}

class CalibrateCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"calibrate",
            100,
            "Measure and store this machine's idle and open-context power",
            {"gpuscope calibrate", "sudo gpuscope calibrate --counters"}};
  }

  void declare(Options& options) override {
    options.duration("--duration", duration_, 500 * kMillisecond,
                     "How long to measure each level (default 3s)");
    declare_sources(options, calibration_.sources, 10 * kMillisecond);
  }

  int run() override {
    catch_interrupts();
    const std::vector<CalibratedDevice> subjects = measure();
    bool complete = true;
    for (const CalibratedDevice& subject : subjects) {
      write_all(STDOUT_FILENO, levels_text(subject, style_for(STDOUT_FILENO)));
      if (subject.problem.empty()) continue;
      const char* const extent = subject.path.empty() ? "not calibrated" : "only partly calibrated";
      warn(format("{} is {}: {}", title_of(subject.device), extent, subject.problem));
      // A CPU package or a rail is an extra, and seldom steady.
      complete &= subject.device.kind == DeviceKind::domain;
    }
    return complete && !std::ranges::all_of(subjects, &std::string::empty, &CalibratedDevice::path) ? 0 : 1;
  }

 private:
  std::vector<CalibratedDevice> measure() {
    Progress progress("calibrating");
    calibration_.duration = duration_.value_or(calibration_.duration);
    calibration_.on_step = [&](LevelKind kind) { progress.relabel("measuring: " + label_of(kind)); };
    return calibrate(calibration_);
  }

  CalibrationOptions calibration_;
  std::optional<Nanos> duration_;
};

}  // namespace

std::unique_ptr<Command> calibrate_command() { return std::make_unique<CalibrateCommand>(); }

}  // namespace gpuscope
