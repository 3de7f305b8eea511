#pragma once

#include <optional>

#include "samples/catalogue.h"

namespace gpuscope {

/// A figure and the half-width of its 95% interval.
struct Estimate {
  double value = 0;
  double error = 0;
};

using MaybeEstimate = std::optional<Estimate>;

/// Standard deviations in the half-width of a 95% interval.
constexpr double kZ95 = 1.96;

constexpr double square(double x) { return x * x; }

/// A time-weighted mean.
struct Mean {
  double sum = 0;
  double seconds = 0;

  void add(Maybe value, double duration_s) {
    if (value) *this += Mean{*value * duration_s, duration_s};
  }
  Mean& operator+=(const Mean& other) {
    sum += other.sum;
    seconds += other.seconds;
    return *this;
  }
  Maybe value() const { return seconds > 0 ? Maybe(sum / seconds) : std::nullopt; }
};

}  // namespace gpuscope
