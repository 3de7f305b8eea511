#include "sources/logs/row_clock.h"

#include <cmath>
#include <numeric>
#include <span>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr Nanos kLongestLog = 100 * 365 * 86'400LL * kSecond;

Nanos median(std::vector<Nanos> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (values.size() - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// The rows at which the stamp moves on. The first counts too if every row has a stamp of its own.
std::vector<size_t> ticks_of(std::span<const Nanos> stamps) {
  std::vector<size_t> ticks;
  for (size_t i = 1; i < stamps.size(); ++i) {
    if (stamps[i] != stamps[i - 1]) ticks.push_back(i);
  }
  if (ticks.size() + 1 == stamps.size()) ticks.insert(ticks.begin(), 0);
  return ticks;
}

/// The usual time from row to row; 0 if the stamps do not tell.
Nanos usual_step(std::span<const Nanos> stamps) {
  const std::vector<size_t> ticks = ticks_of(stamps);
  std::vector<Nanos> steps;
  for (size_t k = 1; k < ticks.size(); ++k) {
    steps.push_back((stamps[ticks[k]] - stamps[ticks[k - 1]]) / static_cast<Nanos>(ticks[k] - ticks[k - 1]));
  }
  return median(std::move(steps));
}

/// The unit that stamps were rounded down to, if many rows share one; otherwise 0.
Nanos shared_resolution(std::span<const Nanos> stamps) {
  Nanos unit = 0;
  size_t repeats = 0;
  for (size_t i = 1; i < stamps.size(); ++i) {
    unit = std::gcd(unit, stamps[i] - stamps[i - 1]);
    if (stamps[i] == stamps[i - 1]) ++repeats;
  }
  if (repeats * 20 <= stamps.size()) return 0;
  return unit > 0 && unit % (60 * kSecond) == 0 ? 60 * kSecond : std::gcd(unit, kSecond);
}

// Fits a steady pace to the ticks. Where no one pace fits, as across a pause, each side gets its own.
void spread(std::span<Nanos> stamps, double resolution, double period) {
  const Nanos origin = stamps.front();
  const auto since = [&](size_t row) { return static_cast<double>(stamps[row] - origin); };
  const std::vector<size_t> ticks = ticks_of(stamps);
  double row_mean = 0, time_mean = 0, together = 0, rows_squared = 0;
  for (const size_t row : ticks) row_mean += row, time_mean += since(row);
  if (!ticks.empty()) row_mean /= ticks.size(), time_mean /= ticks.size();
  for (const size_t row : ticks) {
    together += (row - row_mean) * (since(row) - time_mean);
    rows_squared += (row - row_mean) * (row - row_mean);
  }
  const double pace = ticks.size() >= 2 ? together / rows_squared : period;
  // A tick's row came within one step after the stamp changed.
  const double first = ticks.empty() ? std::max(0.0, resolution - pace * (stamps.size() - 1)) / 2
                                     : time_mean - pace * row_mean + std::min(pace, resolution) / 2;
  bool fits = true;
  size_t widest = 1;
  for (size_t row = 0; row < stamps.size(); ++row) {
    fits &= std::abs(first + pace * row - since(row) - resolution / 2) <= resolution;
    if (row > 0 && since(row) - since(row - 1) > since(widest) - since(widest - 1)) widest = row;
  }
  if (fits || ticks.empty() || stamps.size() == 1) {
    for (size_t row = 0; row < stamps.size(); ++row) stamps[row] = origin + std::llround(first + pace * row);
    return;
  }
  const size_t cut =
      since(widest) - since(widest - 1) > period + resolution ? widest : ticks[ticks.size() / 2];
  spread(stamps.first(cut), resolution, period);
  spread(stamps.subspan(cut), resolution, period);
}

}  // namespace

std::vector<Nanos> RowClock::count(size_t rows) {
  if (!options_.interval) {
    throw Error(format("it has no times; give {} with the time between its rows", options_.interval_option));
  }
  period_ = *options_.interval;
  approximate_ = true;
  if (last_time_.value_or(0) + static_cast<double>(period_) * rows > kLongestLog)
    throw Error("it spans over 100 years");
  std::vector<Nanos> times(rows);
  for (Nanos& time : times) last_time_ = time = last_time_ ? *last_time_ + period_ : period_ / 2;
  return times;
}

// After a clock was set back, or where two logs were joined, time goes on from the last row.
void RowClock::undo_steps(std::vector<Nanos>& stamps) {
  for (Nanos& stamp : stamps) {
    stamp += shift_;
    if (last_stamp_ && stamp < *last_stamp_ - period_) {
      shift_ += *last_stamp_ + period_ - stamp;
      stamp = *last_stamp_ + period_;
      ++steps_back_;
    }
    if (shift_ > kLongestLog / 10) throw Error("its times jump back by years");
    last_stamp_ = stamp = std::max(stamp, last_stamp_.value_or(stamp));
  }
}

std::vector<Nanos> RowClock::place(std::vector<Nanos> stamps) {
  const bool first = period_ == 0;
  Nanos resolution = shared_resolution(stamps);
  if (periodic_ && std::ranges::all_of(stamps, [](Nanos stamp) { return stamp % kSecond == 0; }))
    resolution = kSecond;
  if (first) {
    period_ = usual_step(stamps);
    if (period_ < 0) throw Error("its times run backwards; sort the rows with the oldest first");
    approximate_ = resolution > 0 || period_ == 0;
    if (period_ == 0) period_ = options_.interval.value_or(0);
    if (period_ == 0) {
      throw Error(format("{}; give {} with the time between its rows",
                         stamps.size() == 1 ? "it has one reading, and nothing says how long that stands for"
                                            : "its stamps are too few and too coarse to show its pace",
                         options_.interval_option));
    }
  }
  undo_steps(stamps);
  if (resolution > 0) spread(stamps, resolution, period_);
  for (Nanos& time : stamps) last_time_ = time = std::max(time, last_time_.value_or(time - 1) + 1);
  if (first && stamps.size() > 1) period_ = usual_step(stamps);
  return stamps;
}

}  // namespace gpuscope
