#include "analysis/levels.h"

#include <algorithm>
#include <cmath>

namespace gpuscope {
namespace {

// Leakage grows with temperature. Until a recording shows by how much, assume this fraction of the level
// for each degree, give or take as much again.
constexpr double kUsualSlope = 0.003;
constexpr double kSlopeDeviation = 0.0015;
// The die's temperature does not tell all: the rest of the board warms more slowly.
constexpr double kLevelError = 0.01;
constexpr double kStoredError = 0.02;
constexpr double kUnsettledError = 0.2;
constexpr double kMemory_s = 600;
constexpr double kShortest_s = 0.09;
constexpr Nanos kBaseline = 500 * kMillisecond;

Estimate usual_slope(double watts) { return {kUsualSlope * watts, kZ95 * kSlopeDeviation * watts}; }

}  // namespace

bool clock_is_raised(const Device& device, Maybe clock_mhz) {
  return device.kind == DeviceKind::gpu && device.max_clock_mhz && clock_mhz > 0.5 * *device.max_clock_mhz;
}

Estimate Level::at(Maybe temperature) const {
  const double warmer = temperature && temperature_c ? *temperature - *temperature_c : 0;
  return {watts.value + warmer * watts_per_c.value, std::hypot(watts.error, warmer * watts_per_c.error)};
}

void LevelTracker::Sums::add(double watts, Maybe temperature_c, double duration_s) {
  const double kept = std::exp(-duration_s / kMemory_s);
  for (double* sum : {&seconds, &w, &ww, &t_seconds, &t, &tt, &tw, &t_w, &before_start_s}) *sum *= kept;
  seconds += duration_s;
  w += watts * duration_s;
  ww += square(watts) * duration_s;
  if (!temperature_c) return;
  t_seconds += duration_s;
  t += *temperature_c * duration_s;
  tt += square(*temperature_c) * duration_s;
  tw += *temperature_c * watts * duration_s;
  t_w += watts * duration_s;
}

std::optional<Level> LevelTracker::Sums::fit() const {
  if (seconds < kShortest_s) return std::nullopt;
  Level level;
  const double watts = w / seconds;
  const double scatter = std::max(0.0, ww / seconds - square(watts));
  level.watts = {watts, std::hypot(kLevelError * watts, kZ95 * std::sqrt(scatter / std::max(1.0, seconds)))};
  level.watts_per_c = usual_slope(watts);
  if (t_seconds > 0 && watts > 0) {
    level.temperature_c = t / t_seconds;
    const double spread = tt / t_seconds - square(t / t_seconds);
    const double together = tw / t_seconds - t / t_seconds * t_w / t_seconds;
    // However long they last, the observations pin each end of the line only to within the level's error.
    const double noise = square(level.watts.error / kZ95);
    const double precision = spread / noise + 1 / square(kSlopeDeviation * watts);
    const double slope = (together / noise + kUsualSlope / (square(kSlopeDeviation) * watts)) / precision;
    level.watts_per_c = {std::max(0.0, slope), kZ95 / std::sqrt(precision)};
  }
  level.source = before_start_s > seconds / 2 ? "before the run" : "during the run";
  return level;
}

void LevelTracker::add(const StoredLevel& level) {
  // A level with no temperature was given by the user, with its own error.
  const double drift = level.temperature_c ? kStoredError * level.watts : 0;
  stored_[level.kind] = Level{{level.watts, std::hypot(level.error_w, drift)},
                              level.temperature_c,
                              usual_slope(level.watts),
                              level.source};
}

void LevelTracker::add_history(LevelKind kind, std::span<const PowerPoint> readings, Maybe temperature_c) {
  if (readings.size() < 4) return;
  std::vector<double> recent;
  for (const PowerPoint& point : readings) {
    if (point.time >= readings.back().time - kBaseline) recent.push_back(point.watts);
  }
  std::ranges::sort(recent);
  const double watts = recent[recent.size() / 2];
  const auto near_level = [&](double reading) {
    return std::abs(reading - watts) <= std::max(2.0, 0.12 * watts);
  };
  if (!near_level(recent.front()) || !near_level(recent.back())) return;
  const bool flat = std::ranges::all_of(readings, near_level, &PowerPoint::watts);
  const double seconds = to_seconds(std::min(2 * kBaseline, readings.back().time - readings.front().time));
  add(kind, {watts * seconds, seconds}, temperature_c, flat, true);
}

void LevelTracker::add(LevelKind kind, const Mean& power, Maybe temperature_c, bool settled,
                       bool before_start) {
  if (power.seconds <= 0) return;
  Sums& sums = (settled ? settled_ : unsettled_)[kind];
  sums.add(*power.value(), temperature_c, power.seconds);
  if (before_start) sums.before_start_s += power.seconds;
}

std::optional<Level> LevelTracker::level(LevelKind kind) const {
  const std::optional<Level>& stored = stored_[kind];
  if (stored && stored->watts.error == 0) return stored;  // The user's own figure.
  if (std::optional<Level> seen = settled_[kind].fit()) {
    seen->observed = true;
    if (!stored || seen->watts.error <= stored->at(seen->temperature_c).error) return seen;
  }
  if (stored) return stored;
  std::optional<Level> rough = unsettled_[kind].fit();
  if (rough) {
    rough->watts.error = std::hypot(rough->watts.error, kUnsettledError * rough->watts.value);
    rough->source += ", not yet settled";
  }
  return rough;
}

Levels LevelTracker::levels() const {
  Levels levels;
  for (const LevelKind kind : every<LevelKind>()) levels[kind] = level(kind);
  return levels;
}

}  // namespace gpuscope
