#include "analysis/compare/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace gpuscope {
namespace {

// A difference counts once its whole interval is beyond 1% of the reference, or 1 point of a share. Runs on
// one machine are not quite independent, and that much can come from warming alone.
constexpr double kNegligible = 0.01;
// A ratio to a mean that is less sure than this has no useful interval.
constexpr double kLoosestReference = 0.3;

struct Moments {
  int count = 0;
  double mean = 0;
  double variance = 0;
  double own_error = 0;  ///< The runs' mean measurement error. They share it, so repeats do not shrink it.

  double mean_variance() const { return variance / count; }
};

Moments moments_of(const Observations& runs) {
  Moments moments;
  double squares = 0;
  for (const MaybeEstimate& run : runs) {
    if (!run) continue;
    const double step = run->value - moments.mean;
    moments.mean += step / ++moments.count;
    squares += step * (run->value - moments.mean);
    moments.own_error += (run->error - moments.own_error) / moments.count;
  }
  if (moments.count > 1) moments.variance = squares / (moments.count - 1);
  return moments;
}

double t95(double degrees_of_freedom) {
  return boost::math::quantile(boost::math::students_t(degrees_of_freedom), 0.975);
}

double mean_error(const Moments& moments) {
  return std::hypot(t95(moments.count - 1) * std::sqrt(moments.mean_variance()), moments.own_error);
}

/// The 95% half-width of b's mean less `factor` times a's.
double contrast_error(const Moments& a, const Moments& b, double factor) {
  const double from_a = square(factor) * a.mean_variance();
  const double total = from_a + b.mean_variance();
  // Both sides have one sensor and one set of levels, so only the unequal part of their errors is left.
  const double systematic = std::abs(b.own_error - std::abs(factor) * a.own_error);
  if (total <= 0) return systematic;
  const double freedom =
      1 / (square(from_a / total) / (a.count - 1) + square(1 - from_a / total) / (b.count - 1));
  return std::hypot(t95(freedom) * std::sqrt(total), systematic);
}

}  // namespace

Statistic summarise(const Observations& runs) {
  Statistic statistic;
  for (const MaybeEstimate& run : runs) {
    statistic.runs.push_back(run ? Maybe(run->value) : std::nullopt);
    if (!run) continue;
    statistic.least = std::min(statistic.least.value_or(run->value), run->value);
    statistic.most = std::max(statistic.most.value_or(run->value), run->value);
  }
  const Moments moments = moments_of(runs);
  if (moments.count > 0) statistic.mean = moments.mean;
  if (moments.count > 1) {
    statistic.deviation = std::sqrt(moments.variance);
    statistic.error = mean_error(moments);
  }
  return statistic;
}

std::optional<Change> change_between(const Observations& reference, const Observations& other, bool shares) {
  const Moments a = moments_of(reference);
  const Moments b = moments_of(other);
  if (a.count == 0 || b.count == 0) return std::nullopt;
  Change change{b.mean - a.mean};
  const double doubt = a.count > 1 ? mean_error(a) : a.own_error;
  if (!shares && doubt < kLoosestReference * a.mean) change.relative = change.difference / a.mean;
  if (a.count == 1 || b.count == 1) return change;

  const double error = contrast_error(a, b, 1);
  change.difference_error = error;
  if (change.relative) change.relative_error = contrast_error(a, b, b.mean / a.mean) / a.mean;
  const bool significant =
      std::abs(change.difference) - error > kNegligible * (shares ? 1 : std::abs(a.mean));
  change.direction = !significant            ? Direction::same
                     : change.difference < 0 ? Direction::lower
                                             : Direction::higher;
  return change;
}

}  // namespace gpuscope
