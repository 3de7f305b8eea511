#pragma once

// Repeated runs of several commands, side by side. docs/compare.md gives the method.

#include "analysis/summary.h"

namespace gpuscope {

enum class Measure { time, power, added, work, total, busy, tensor, cuda_cores };
constexpr auto names(Measure) {
  return name_list("duration_s", "power_w", "added_j", "work_j", "total_j", "busy", "tensor", "cuda_cores");
}

constexpr std::string_view label_of(Measure measure) {
  return name_list("time", "mean power", "added energy", "work energy", "board total", "busy", "tensor cores",
                   "CUDA cores")[static_cast<size_t>(measure)];
}

constexpr bool is_share(Measure measure) { return measure >= Measure::busy; }

/// `same` is "no significant difference". `unknown`: one side has a single run, so nothing shows its spread.
enum class Direction { lower, same, higher, unknown };
constexpr auto names(Direction) { return name_list("lower", "same", "higher", "unknown"); }

/// A mean against the first candidate's. Errors are half-widths of 95% intervals.
struct Change {
  double difference = 0;  ///< In the measure's unit.
  Maybe difference_error;
  Maybe relative;  ///< -0.25 is a quarter less. Empty for shares, and against a mean too near zero.
  Maybe relative_error;
  Direction direction = Direction::unknown;
};

/// One measure of one candidate, over its runs.
struct Statistic {
  std::vector<Maybe> runs;  ///< In the order that they ran.
  Maybe mean;
  Maybe error;  ///< Half-width of the mean's 95% interval. Empty for a single run.
  Maybe deviation;
  Maybe least;
  Maybe most;
  std::optional<Change> change;  ///< Empty for the first candidate.
  std::string bound;             ///< "upper" or "lower", where the figures are only that.
  std::string unavailable;       ///< Why there is no mean.
};

/// A command with one choice of parameters, or a recording.
struct Candidate {
  std::string name;
  std::string command;
  std::vector<std::pair<std::string, std::string>> parameters;
};

struct CandidateFigures {
  Candidate candidate;
  std::vector<std::optional<int>> exit_codes;  ///< One for each run.
  EnumMap<Measure, Statistic> measures;
};

struct Comparison {
  std::vector<std::string> devices;          ///< The names of the GPUs that figures cover.
  std::vector<CandidateFigures> candidates;  ///< The first is the reference.
  std::vector<Finding> findings;
};

struct Trials {
  Candidate candidate;
  std::vector<Summary> runs;
};

/// Every candidate has at least one run.
Comparison compare(const std::vector<Trials>& trials);

}  // namespace gpuscope
