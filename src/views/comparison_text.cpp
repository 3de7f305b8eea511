#include "views/comparison_text.h"

#include <algorithm>
#include <cmath>

#include "util/text.h"

namespace gpuscope {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string value_text(Measure measure, Maybe value) {
  if (is_share(measure)) return percent_text(value);
  if (measure == Measure::time) return seconds_text(value);
  return measure == Measure::power ? watts_text(value) : joules_text(value);
}

const char* plus_minus(const TextStyle& style) { return style.unicode ? "±" : "+-"; }

bool measured(const Comparison& comparison, Measure measure) {
  return std::ranges::any_of(comparison.candidates, [&](const CandidateFigures& figures) {
    return figures.measures[measure].mean.has_value();
  });
}

std::string runs_text(const CandidateFigures& figures) {
  return format("{} run{}", figures.exit_codes.size(), figures.exit_codes.size() == 1 ? "" : "s");
}

std::string candidate_block(const Comparison& comparison, const CandidateFigures& figures,
                            const TextStyle& style) {
  const bool reference = &figures == &comparison.candidates.front();
  Rows rows{{"", "mean", "least", "most", reference ? "" : "change"}};
  for (const Measure measure : every<Measure>()) {
    if (!measured(comparison, measure)) continue;
    const Statistic& statistic = figures.measures[measure];
    const std::string change = change_text(measure, statistic, style);
    const Direction direction = statistic.change.value_or(Change()).direction;
    const bool significant = direction == Direction::lower || direction == Direction::higher;
    rows.push_back({std::string(label_of(measure)), mean_text(measure, statistic, style),
                    value_text(measure, statistic.least), value_text(measure, statistic.most),
                    change.empty() ? ""
                    : significant  ? bold(change, style)
                                   : dim(change, style)});
  }
  return format("{}   {}\n{}\n", bold(printable(figures.candidate.name), style), runs_text(figures),
                table(rows, "lrrrl", 2));
}

/// A row for each candidate, so that a sweep can be read down its columns.
std::string overview(const Comparison& comparison, const TextStyle& style) {
  Rows rows{{""}};
  for (const CandidateFigures& figures : comparison.candidates) {
    std::vector<std::string> settings;
    for (const auto& [name, value] : figures.candidate.parameters)
      settings.push_back(format("{}={}", name, value));
    const bool too_long = figures.candidate.name.size() > style.width / 3 && !settings.empty();
    const std::string name =
        too_long ? format("{} {}", join(settings, " "), figures.candidate.name) : figures.candidate.name;
    rows.push_back({shortened(name, style.width / 3)});
  }
  for (const Measure measure : every<Measure>()) {
    if (!measured(comparison, measure)) continue;
    rows[0].emplace_back(name_list("time", "power", "added", "work", "total", "busy", "tensor",
                                   "CUDA")[static_cast<size_t>(measure)]);
    for (size_t i = 1; i < rows.size(); ++i) {
      rows[i].push_back(value_text(measure, comparison.candidates[i - 1].measures[measure].mean));
    }
  }
  return table(rows, "lrrrrrrrr", 2) + '\n';
}

}  // namespace

std::string mean_text(Measure measure, const Statistic& statistic, const TextStyle& style) {
  const char* const bound = statistic.bound.empty()      ? ""
                            : statistic.bound == "upper" ? "at most "
                                                         : "at least ";
  if (statistic.mean && statistic.error && measure >= Measure::added && measure <= Measure::total) {
    return bound + joules_text(Estimate{*statistic.mean, *statistic.error}, style);
  }
  std::string text = bound + value_text(measure, statistic.mean);
  if (statistic.error) text += format(" {} {}", plus_minus(style), value_text(measure, statistic.error));
  return text;
}

std::string change_text(Measure measure, const Statistic& statistic, const TextStyle& style) {
  if (!statistic.change) return "";
  const Change& change = *statistic.change;
  if (change.direction == Direction::same) return "no significant difference";
  const auto interval = [&](Maybe error, auto&& text) {
    return error ? format(" {} {}", plus_minus(style), text(*error)) : "";
  };
  const auto hundredths = [](double value) { return format("{:.1f}", 100 * value); };
  const char sign = change.difference < 0 ? '-' : '+';
  if (is_share(measure)) {
    return format("{}{}{} points", sign, hundredths(std::abs(change.difference)),
                  interval(change.difference_error, hundredths));
  }
  if (change.relative) {
    const auto percent = [&](double value) { return hundredths(std::abs(value)) + '%'; };
    return sign + percent(*change.relative) + interval(change.relative_error, percent);
  }
  const auto amount = [&](double value) { return value_text(measure, std::abs(value)); };
  return sign + amount(change.difference) + interval(change.difference_error, amount);
}

std::vector<std::string> comparison_notes(const Comparison& comparison) {
  std::vector<std::string> notes;
  notes.reserve(comparison.findings.size());
  for (const Finding& finding : comparison.findings) notes.push_back(finding.text);
  std::map<std::string, std::vector<std::string>> missing;
  for (const Measure measure : every<Measure>()) {
    for (const CandidateFigures& figures : comparison.candidates) {
      const std::string& reason = figures.measures[measure].unavailable;
      if (reason.empty()) continue;
      missing[reason].emplace_back(label_of(measure));
      break;
    }
  }
  for (const auto& [reason, labels] : missing)
    notes.push_back(format("No figure for {}: {}", join(labels, ", "), reason));
  return notes;
}

std::string comparison_text(const Comparison& comparison, const TextStyle& style) {
  std::string text;
  for (const CandidateFigures& figures : comparison.candidates)
    text += candidate_block(comparison, figures, style);
  if (comparison.candidates.size() > 2) text += overview(comparison, style);
  for (const std::string& note : comparison_notes(comparison))
    text += paragraph(printable(note), 2, style) + '\n';
  const std::string on =
      comparison.devices.empty() ? "" : format("On {}. ", printable(join(comparison.devices, ", ")));
  return text + dim(paragraph(format("{}{} is a 95% interval; changes are against the first.", on,
                                     plus_minus(style)),
                              2, style),
                    style);
}

}  // namespace gpuscope
