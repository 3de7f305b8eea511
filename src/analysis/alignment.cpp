#include "analysis/alignment.h"

#include <cmath>
#include <numeric>

#include "util/text.h"

namespace gpuscope {
namespace {

// The board is taken to be quiet this long on each side of the run, which gives the match its edges.
constexpr Nanos kQuiet = 2 * kSecond;
// How far a clock that is roughly right is searched. Time zones are found only if the stamps miss the run.
constexpr Nanos kDrift = 120 * kSecond;
constexpr Nanos kBins = 400;
constexpr Nanos kMostPlaces = 2'000'000;
constexpr double kGoodMatch = 0.8;
constexpr double kSureMatch = 0.95;
constexpr double kAsGood = 0.03;

constexpr const char* kUnconfirmed = "its stamps, which its power could not confirm";

struct Match {
  Nanos start = 0;
  double correlation = 0;
};

// GPU load, on top of a quarter for the CPU's part in any run.
std::vector<double> expected_power(const RunShape& run, Nanos bin) {
  const double peak = run.busy.empty() ? 0 : std::ranges::max(run.busy);
  std::vector<double> bins((run.length + 2 * kQuiet) / bin);
  for (size_t i = 0; i < bins.size(); ++i) {
    const Nanos end = std::min(run.length, static_cast<Nanos>(i + 1) * bin - kQuiet);
    for (Nanos from = std::max<Nanos>(0, static_cast<Nanos>(i) * bin - kQuiet), to = 0; from < end;
         from = to) {
      const auto step = static_cast<size_t>(from / run.step);
      to = std::min(end, static_cast<Nanos>(step + 1) * run.step);
      bins[i] +=
          (0.25 + (peak > 0.05 && step < run.busy.size() ? run.busy[step] / peak : 0)) * (to - from) / bin;
    }
  }
  return bins;
}

// Mean power in each bin, with readings joined by straight lines and held beyond the log's ends.
std::vector<double> binned(std::span<const PowerPoint> meter, Nanos start, Nanos bin, size_t count) {
  std::vector<double> bins(count);
  auto next = std::ranges::upper_bound(meter, start, {}, &PowerPoint::time);
  for (size_t i = 0; i < count; ++i) {
    const Nanos end = start + static_cast<Nanos>(i + 1) * bin;
    for (Nanos from = end - bin, to = 0; from < end; from = to) {
      while (next != meter.end() && next->time <= from) ++next;
      to = next == meter.end() ? end : std::min(end, next->time);
      const PowerPoint& a = next == meter.begin() ? *next : *std::prev(next);
      const PowerPoint& b = next == meter.end() ? a : *next;
      const double along = b.time > a.time ? (from - a.time + (to - from) / 2.0) / (b.time - a.time) : 0;
      bins[i] += (a.watts + along * (b.watts - a.watts)) * (to - from) / bin;
    }
  }
  return bins;
}

/// The correlation for a start at `earliest` and at every bin after it, up to `latest`.
std::vector<Match> scan(const RunShape& run, std::span<const PowerPoint> meter, Nanos earliest, Nanos latest,
                        Nanos bin) {
  std::vector<double> expected = expected_power(run, bin);
  const double count = expected.size();
  const double mean = std::reduce(expected.begin(), expected.end()) / count;
  for (double& value : expected) value -= mean;
  const double spread = std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0);
  std::vector<Match> matches((latest - earliest) / bin + 1);
  const std::vector<double> power = binned(meter, earliest - kQuiet, bin, matches.size() + expected.size());
  for (size_t place = 0; place < matches.size(); ++place) {
    double sum = 0, squares = 0, product = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      const double watts = power[place + i] - power[place];
      sum += watts, squares += watts * watts, product += watts * expected[i];
    }
    const double both = spread * (squares - sum * sum / count);
    matches[place] = {earliest + static_cast<Nanos>(place) * bin,
                      both > 1e-12 ? product / std::sqrt(both) : 0};
  }
  return matches;
}

Match best_of(const std::vector<Match>& matches) {
  return std::ranges::max(matches, {}, &Match::correlation);
}

/// The separate places that match about as well as the best does, if that is a good match.
std::vector<Match> candidates(const std::vector<Match>& matches) {
  const double least = std::max(kGoodMatch, best_of(matches).correlation - kAsGood);
  std::vector<Match> peaks;
  bool within = false;
  for (const Match& match : matches) {
    const bool high = match.correlation >= least;
    if (high && !within) peaks.push_back(match);
    if (high && match.correlation > peaks.back().correlation) peaks.back() = match;
    within = high || (within && match.correlation >= least - kAsGood);
  }
  return peaks;
}

// Where the CPU draws more than the GPU, power can follow the GPU's load fairly well at the wrong time. The
// run then holds less energy there than at the right one.
bool holds_more(std::span<const PowerPoint> meter, Nanos length, Nanos start, Nanos other_start) {
  const double idle = binned(meter, other_start - kQuiet, kQuiet, 1)[0];
  return binned(meter, start, length, 1)[0] - idle > 1.05 * (binned(meter, other_start, length, 1)[0] - idle);
}

}  // namespace

Result<Alignment> align(const RunShape& run, std::span<const PowerPoint> meter,
                        std::optional<Nanos> by_stamps, Align how) {
  const Nanos first = meter.front().time, last = meter.back().time;
  const bool overlaps = by_stamps && *by_stamps<last&& * by_stamps + run.length> first;
  const std::string missed = by_stamps ? "by its stamps it does not cover the run" : "it has no dates";
  if (how == Align::stamps)
    return overlaps ? Result<Alignment>({*by_stamps, "its stamps"}) : failure(missed + "; give --offset");

  const Nanos bin = std::max(50 * kMillisecond, (run.length + 2 * kQuiet) / kBins);
  const bool near = overlaps && how == Align::automatic;
  const Nanos earliest = std::max(first - kQuiet, near ? *by_stamps - kDrift : -kNever);
  const Nanos latest = std::min(last - run.length + kQuiet, near ? *by_stamps + kDrift : kNever);
  if ((latest - earliest) / bin > kMostPlaces)
    return failure("it is too long to search for the run; give --offset");
  const std::vector<Match> peaks =
      latest >= earliest ? candidates(scan(run, meter, earliest, latest, bin)) : std::vector<Match>();
  if (peaks.empty() && near) return Alignment{*by_stamps, kUnconfirmed};
  if (peaks.empty())
    return failure(format("{}its power does not follow the run anywhere; give --offset",
                          overlaps ? "" : missed + ", and "));
  if (peaks.size() > 1 && !overlaps)
    return failure(
        format("{}, and its power matches the run in {} places; give --offset", missed, peaks.size()));

  const Match coarse = std::ranges::min(
      peaks, {}, [&](const Match& peak) { return std::abs(peak.start - by_stamps.value_or(0)); });
  const Match match = best_of(scan(run, meter, coarse.start - bin, coarse.start + bin, bin / 10));
  // A match is no finer than the meter's readings.
  const Nanos doubt = std::max(run.step, (last - first) / std::ssize(meter));
  if (near &&
      (std::abs(match.start - *by_stamps) <= doubt ||
       (std::abs(match.start - *by_stamps) < run.length / 100 &&
        scan(run, meter, *by_stamps, *by_stamps, bin)[0].correlation > match.correlation - kAsGood))) {
    return Alignment{*by_stamps, "its stamps, which its power confirms"};
  }
  if (near && match.correlation < kSureMatch && holds_more(meter, run.length, *by_stamps, match.start))
    return Alignment{*by_stamps, kUnconfirmed};
  return Alignment{match.start, format("matching its power to the run's activity (correlation {:.2f})",
                                       match.correlation)};
}

}  // namespace gpuscope
