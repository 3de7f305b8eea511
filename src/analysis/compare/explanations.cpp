#include "analysis/compare/explanations.h"

#include <algorithm>
#include <cmath>

#include "util/text.h"

namespace gpuscope {
namespace {

// Powers this close look the same to someone who watches nvidia-smi.
constexpr double kSameWatts = 0.1;
constexpr double kSmallWork = 0.1;
constexpr double kMostly = 0.5;
constexpr size_t kNameWidth = 60;
constexpr size_t kMostNames = 3;

std::string quoted(const Candidate& candidate) {
  return format("'{}'", shortened(candidate.name, kNameWidth));
}

/// The mean, over a candidate's runs and the devices that they used, of a figure that may be missing.
Maybe mean_over_devices(const Trials& trials, auto&& figure) {
  Mean mean;
  for (const Summary& run : trials.runs) {
    for (const DeviceSummary& device : run.devices) mean.add(figure(device), 1);
  }
  return mean.value();
}

bool capped(const Trials& trials) {
  return mean_over_devices(trials, [](const DeviceSummary& device) { return device.capped_share; }) > kMostly;
}

/// The watts that the work itself added, over the whole run, if that is little beside the board's.
Maybe small_work_w(const CandidateFigures& figures, const Trials& trials) {
  const Maybe work = figures.measures[Measure::work].mean;
  const Maybe total = figures.measures[Measure::total].mean;
  const bool used = std::ranges::none_of(trials.runs, [](const Summary& run) { return run.devices.empty(); });
  if (!used || !work || !total || *work >= kSmallWork * *total) return std::nullopt;
  return *work / *total * figures.measures[Measure::power].mean.value_or(0);
}

bool differs(const std::optional<Change>& change) {
  if (change && change->direction == Direction::unknown)
    return std::abs(change->relative.value_or(0)) > kSameWatts;
  return change && change->direction != Direction::same;
}

std::optional<Finding> why_same_watts(const Comparison& comparison, const std::vector<Trials>& trials,
                                      size_t index) {
  const CandidateFigures& a = comparison.candidates.front();
  const CandidateFigures& b = comparison.candidates[index];
  const std::optional<Change>& power = b.measures[Measure::power].change;
  const double watts = a.measures[Measure::power].mean.value_or(0);
  if (capped(trials.front()) && capped(trials[index])) {
    const Maybe limit =
        mean_over_devices(trials.front(), [](const auto& d) { return d.device.power_limit_w; });
    return Finding{
        "power_cap",
        format("{} and {} both ran at the board's power cap{}. There the GPU lowers its clock instead of "
               "drawing more, so a heavier load shows as time and energy, not as watts.",
               quoted(a.candidate), quoted(b.candidate), limit ? format(" of {:.0f} W", *limit) : "")};
  }
  if (!power || std::abs(power->difference) > kSameWatts * watts) return std::nullopt;
  const std::string opening =
      format("{} and {} drew about the same power, {:.3g} W and {:.3g} W", quoted(a.candidate),
             quoted(b.candidate), watts, watts + power->difference);
  const Maybe work_a = small_work_w(a, trials.front());
  const Maybe work_b = small_work_w(b, trials[index]);
  if (work_a && work_b) {
    const bool whole_board = trials.front().runs.front().devices.front().device.kind != DeviceKind::gpu;
    return Finding{
        "small_load",
        format("{}, because their work added only {:.1f} W and {:.1f} W. The rest is the idle board{}, "
               "which no parameter changes. Compare work energy, or give the GPU more to do.",
               opening, *work_a, *work_b, whole_board ? "" : " and the open context")};
  }
  if (const std::optional<Change>& time = b.measures[Measure::time].change; time && differs(time)) {
    const double seconds = a.measures[Measure::time].mean.value_or(0);
    return Finding{
        "same_power_less_time",
        format("{}, but for {:.3g} s and {:.3g} s. Watts say how hard the GPU is driven, not how much it "
               "has to do: the difference is in time, and so in energy.",
               opening, seconds, seconds + time->difference)};
  }
  return std::nullopt;
}

std::optional<Finding> cheapest(const Comparison& comparison) {
  const CandidateFigures& reference = comparison.candidates.front();
  const bool has_added = std::ranges::all_of(comparison.candidates, [](const CandidateFigures& c) {
    return c.measures[Measure::added].mean.has_value();
  });
  const Measure measure = has_added ? Measure::added : Measure::total;
  const CandidateFigures* best = nullptr;
  Change saving;
  size_t higher = 0;
  for (const CandidateFigures& figures : comparison.candidates) {
    const Change change = figures.measures[measure].change.value_or(Change());
    higher += change.direction == Direction::higher ? 1 : 0;
    if (change.direction == Direction::lower && change.difference < saving.difference)
      best = &figures, saving = change;
  }
  if (best != nullptr) {
    const std::string amount =
        saving.relative ? format("{:.0f}%", -100 * *saving.relative) : format("{:.0f} J", -saving.difference);
    return Finding{"least_energy", format("{} had the lowest {}: {} less than {}.", quoted(best->candidate),
                                          label_of(measure), amount, quoted(reference.candidate))};
  }
  if (higher == 0 || higher + 1 < comparison.candidates.size()) return std::nullopt;
  return Finding{"least_energy",
                 format("{} had the lowest {}.", quoted(reference.candidate), label_of(measure))};
}

/// Adds a finding that names the candidates for which `applies` holds of some run.
void warn_of(const std::vector<Trials>& trials, const char* id, std::string_view text, auto&& applies,
             std::vector<Finding>& findings) {
  std::vector<std::string> names;
  for (const Trials& candidate : trials) {
    if (std::ranges::any_of(candidate.runs, applies)) names.push_back(quoted(candidate.candidate));
  }
  if (names.empty()) return;
  if (const size_t count = names.size(); count > kMostNames) {
    names.resize(kMostNames);
    names.push_back(format("and {} more", count - kMostNames));
  }
  findings.push_back({id, format("In runs of {}, {}", join(names, ", "), text)});
}

void add_doubts(const std::vector<Trials>& trials, std::vector<Finding>& findings) {
  const auto on_a_device = [](auto test) {
    return [test](const Summary& run) { return std::ranges::any_of(run.devices, test); };
  };
  warn_of(
      trials, "failed", "the command failed, so they may not have done the whole job.",
      [](const Summary& run) { return run.exit_code.value_or(0) != 0; }, findings);
  warn_of(
      trials, "gpu_not_used", "the GPU was not used. `gpuscope run` says why.",
      [](const Summary& run) { return run.verdict.gpu_used == Answer::no; }, findings);
  warn_of(trials, "shared",
          "other processes were on the GPU too. Time, power and the board total include their effect.",
          on_a_device([](const DeviceSummary& device) { return device.used && device.shared == true; }),
          findings);
  warn_of(trials, "heat", "heat slowed the GPU down. --baseline gives it time to cool before each run.",
          on_a_device([](const DeviceSummary& device) { return device.hot_share > 0.1; }), findings);
  warn_of(
      trials, "data_loss", "some readings were lost. `gpuscope run` lists them.",
      [](const Summary& run) { return !run.data_loss.empty(); }, findings);
  if (trials.size() > 1 && std::ranges::any_of(trials, [](const Trials& t) { return t.runs.size() == 1; })) {
    findings.push_back(
        {"single_run",
         "A single run does not show how much runs vary, so its changes have no interval. Give "
         "--runs 2 or more, or a folder of recordings for each side."});
  }
}

}  // namespace

std::vector<Finding> explain(const Comparison& comparison, const std::vector<Trials>& trials) {
  std::vector<Finding> findings;
  if (const std::optional<Finding> finding = cheapest(comparison)) findings.push_back(*finding);
  // In a sweep the last candidate is the furthest from the first, and so the best example.
  for (size_t index = trials.size() - 1; index > 0; --index) {
    const std::optional<Finding> finding = why_same_watts(comparison, trials, index);
    if (finding && std::ranges::count(findings, finding->id, &Finding::id) == 0) findings.push_back(*finding);
  }
  add_doubts(trials, findings);
  return findings;
}

}  // namespace gpuscope
