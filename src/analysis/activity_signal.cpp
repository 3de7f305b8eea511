#include "analysis/activity_signal.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpuscope {
namespace {

// An open, idle context shows up to 0.05% busy and no SM activity.
constexpr double kIdleBusy = 0.003;
constexpr double kIdleSm = 0.0001;

// Utilization can trail the end of work by a second, so only a longer disagreement is the counters' fault.
constexpr Nanos kUtilizationTrail = 1100 * kMillisecond;

constexpr Nanos kPlateauStep = 100 * kMillisecond;
constexpr Nanos kShortestPlateau = 400 * kMillisecond;
constexpr double kPlateauRipple = 0.05;
constexpr std::array kTellingShares{Share::sm, Share::tensor, Share::fp32, Share::fp64, Share::dram};

/// How far a source's stamps, and the power that follows work, may be off.
constexpr Nanos timing_doubt(ActivitySource source) {
  switch (source) {
    case ActivitySource::counters:
      return 60 * kMillisecond;
    case ActivitySource::gpm:
      return 100 * kMillisecond;
    default:
      return 500 * kMillisecond;
  }
}

}  // namespace

void ActivitySignal::add(const ActivityReading& reading) {
  std::deque<ActivityReading>& list = readings_[reading.source];
  if (reading.end <= reading.start || (!list.empty() && reading.end <= list.back().end)) return;
  const Nanos start = list.empty() ? reading.start : std::max(reading.start, list.back().end);
  list.emplace_back(reading).start = start;
  for (const Share share : every<Share>()) {
    if (reading.shares[share] && (!best_[share] || reading.source < *best_[share]))
      best_[share] = reading.source;
  }
  best_[Share::cuda_cores] = best_[Share::fp32];
  check_counters(reading);
}

// After an Xid error, counters can go on giving samples in which nothing ever runs.
void ActivitySignal::check_counters(const ActivityReading& reading) {
  std::deque<ActivityReading>& counted = readings_[ActivitySource::counters];
  if (reading.source == ActivitySource::counters) {
    if (!reading.shares[Share::busy]) return;  // A cut sample says nothing either way.
    zeros_since_ = reading.shares[Share::busy] == 0.0 ? std::min(zeros_since_, reading.start) : kNever;
    counters_dead_ &= zeros_since_ != kNever;
    if (counters_dead_) counted.back().shares = {};
    return;
  }
  const Nanos trail =
      reading.source == ActivitySource::gpm ? 2 * timing_doubt(reading.source) : kUtilizationTrail;
  const bool contradicted = zeros_since_ != kNever && !counted.empty() && reading.shares[Share::busy] > 0.5 &&
                            reading.start - trail > zeros_since_ && reading.end <= counted.back().end;
  if (!contradicted || std::exchange(counters_dead_, true)) return;
  ++counter_failures_;
  for (auto it = counted.rbegin(); it != counted.rend() && it->end > zeros_since_; ++it) it->shares = {};
}

ActivitySums ActivitySignal::integrate(ActivitySource source, Nanos start, Nanos end) const {
  ActivitySums sums;
  const std::deque<ActivityReading>& list = readings_[source];
  for (auto it = std::ranges::upper_bound(list, start, {}, &ActivityReading::end);
       it != list.end() && it->start < end; ++it) {
    const double seconds = to_seconds(std::min(end, it->end) - std::max(start, it->start));
    for (const Share share : every<Share>()) sums[share].add(it->shares[share], seconds);
  }
  return sums;
}

ActivitySums ActivitySignal::integrate(Nanos start, Nanos end) const {
  ActivitySums sums;
  for (const ActivitySource source : every<ActivitySource>()) {
    if (readings_[source].empty()) continue;
    const ActivitySums found = integrate(source, start, end);
    for (const Share share : every<Share>()) {
      const double missed = found[share].seconds - sums[share].seconds;
      if (missed > 1e-9) sums[share].add(found[share].value(), missed);
    }
  }
  return sums;
}

std::optional<bool> ActivitySignal::worked(Nanos start, Nanos end) const {
  for (const ActivitySource source : every<ActivitySource>()) {
    if (readings_[source].empty()) continue;
    const ActivitySums sums = integrate(source, start - timing_doubt(source), end + timing_doubt(source));
    if (sums[Share::busy].seconds < to_seconds(end - start) / 2) continue;
    return sums[Share::busy].value() > kIdleBusy || sums[Share::sm].value() > kIdleSm;
  }
  return std::nullopt;
}

bool ActivitySignal::profiled(Nanos start, Nanos end) const {
  const std::deque<ActivityReading>& list = readings_[ActivitySource::counters];
  const auto next = std::ranges::upper_bound(list, start, {}, &ActivityReading::end);
  return next != list.end() && next->start < end;
}

std::optional<std::pair<Nanos, Nanos>> ActivitySignal::plateau(Nanos time, Nanos reach) const {
  const auto around = [&](Nanos middle) {
    return integrate(middle - kPlateauStep / 2, middle + kPlateauStep / 2);
  };
  const ActivitySums here = around(time);
  const auto level_at = [&](Nanos other) {
    const ActivitySums there = around(other);
    return there[Share::sm].seconds > 0 && std::ranges::none_of(kTellingShares, [&](Share share) {
             return std::abs(here[share].value().value_or(0) - there[share].value().value_or(0)) >
                    kPlateauRipple;
           });
  };
  Nanos from = time, to = time;
  while (time - from < reach && level_at(from - kPlateauStep)) from -= kPlateauStep;
  while (to - time < reach && level_at(to + kPlateauStep)) to += kPlateauStep;
  if (to - from < kShortestPlateau) return std::nullopt;
  return std::pair(from, to);
}

void ActivitySignal::forget_before(Nanos time) {
  for (std::deque<ActivityReading>& list : readings_.values) {
    while (!list.empty() && list.front().end < time) list.pop_front();
  }
}

}  // namespace gpuscope
