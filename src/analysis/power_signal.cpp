#include "analysis/power_signal.h"

#include <algorithm>
#include <cmath>

#include "analysis/tally.h"

namespace gpuscope {
namespace {

constexpr size_t kLatenessMemory = 128;
constexpr Nanos kCreep = 2 * kMicrosecond;  // For each reading: the card's clock is not the host's.

/// Never too short, since the grid follows early stamps at once but late ones only slowly.
Nanos period_of(std::span<const PowerReading> readings) {
  std::vector<Nanos> steps;
  for (size_t i = 1; i < readings.size(); ++i) steps.push_back(readings[i].time - readings[i - 1].time);
  std::nth_element(steps.begin(), steps.begin() + steps.size() / 2, steps.end());
  const Nanos median = steps[steps.size() / 2];
  const Nanos whole = (median + kMillisecond / 2) / kMillisecond * kMillisecond;
  return std::abs(median - whole) < median / 100 ? whole : median + median / 100;
}

}  // namespace

Nanos PowerSignal::longest_step() const {
  return sensor_ == Sensor::ring ? std::max(kSecond / 2, 5 * ring_period_)
                                 : std::max(kSecond * 3 / 2, 3 * period_);
}

// The card samples on a fixed grid, but the driver stamps each value when it fetches it, which can be most of
// a period later, and a little later for seconds on end. So the grid is the stamps' lower edge.
Nanos PowerSignal::on_grid(Nanos stamp) {
  if (ring_period_ <= 0 || points_.empty() || stamp - points_.back().time > longest_step()) {
    lateness_.clear();
    return stamp;
  }
  const Nanos steps = std::max<Nanos>(1, (stamp - points_.back().time + ring_period_ / 16) / ring_period_);
  const Nanos drift = lateness_.size() < kLatenessMemory ? 0 : std::ranges::min(lateness_) / 64;
  const Nanos time = std::min(stamp, points_.back().time + steps * ring_period_ + kCreep + drift);
  lateness_.push_back(stamp - time);
  if (lateness_.size() > kLatenessMemory) lateness_.pop_front();
  return time;
}

std::vector<PowerPoint> PowerSignal::add(std::span<const PowerReading> readings) {
  const auto is_ring = [](const PowerReading& reading) { return reading.sensor == Sensor::ring; };
  if (ring_period_ == 0 && readings.size() >= 16 && std::all_of(readings.begin(), readings.end(), is_ring)) {
    ring_period_ = period_of(readings);
  }
  std::vector<PowerPoint> kept;
  for (const PowerReading& reading : readings) {
    const bool stalled = !points_.empty() && reading.time - points_.back().time > longest_step();
    if (!sensor_ || reading.sensor < *sensor_ || stalled) sensor_ = reading.sensor;
    if (reading.sensor != sensor_) continue;
    const Nanos time = is_ring(reading) ? on_grid(reading.time) : reading.time;
    if (!points_.empty() && time <= points_.back().time) continue;
    points_.push_back({time, reading.watts, reading.time - time <= ring_period_ / 2});
    kept.push_back(points_.back());
  }
  return kept;
}

// For a first-order sensor, true power is reading + tau * d(reading)/dt. Readings are joined by straight
// lines, and the first and last are held for a short while.
Integral PowerSignal::integrate(Nanos start, Nanos end) const {
  Integral result;
  if (points_.empty()) return result;
  const SensorResponse sensor = response();
  const Nanos shift = sensor.lag + sensor.window / 2;
  const Nanos hold = shift + (sensor_ == Sensor::ring ? longest_step() / 4 : period_ * 3 / 2);
  start += shift;
  end += shift;
  const auto add_segment = [&](const PowerPoint& a, const PowerPoint& b) {
    const Nanos from = std::max(start, a.time);
    const Nanos to = std::min(end, b.time);
    if (to <= from || (b.time - a.time > longest_step() && b.time - a.time != hold)) return;
    const double span_s = to_seconds(b.time - a.time);
    const double slope = (b.watts - a.watts) / span_s;
    const double middle = a.watts + slope * to_seconds(from - a.time + (to - from) / 2);
    result.power.add(middle + to_seconds(sensor.tau) * slope, to_seconds(to - from));
    // The change happened at an unknown moment between the two readings.
    result.variance += square(b.watts - a.watts) * span_s / 12 * to_seconds(to - from);
    keep_peak(result.peak_w, b.time <= end ? b.watts : middle);
  };
  add_segment({points_.front().time - hold, points_.front().watts}, points_.front());
  auto next = std::ranges::upper_bound(points_, start, {}, &PowerPoint::time);
  if (next == points_.begin()) ++next;
  for (; next != points_.end() && std::prev(next)->time < end; ++next) add_segment(*std::prev(next), *next);
  add_segment(points_.back(), {points_.back().time + hold, points_.back().watts});
  return result;
}

// Fits the level inside a short interval, given the levels just before and after it. A long interval is
// two such ends and a plain middle.
Integral PowerSignal::integrate_burst(Nanos start, Nanos end) const {
  const SensorResponse sensor = response();
  const Nanos edge = sensor.reach();
  const std::vector<PowerPoint> before = readings(start - edge, start + sensor.lag);
  const std::vector<PowerPoint> after = readings(end + edge, end + 2 * edge);
  if (sensor_ != Sensor::ring || before.empty() || after.empty()) return integrate(start, end);

  const auto fit = [&](Nanos from, Nanos to, double level_before, double level_after, Nanos read_until) {
    double weight = 0, product = 0, squares = 0;
    const std::vector<PowerPoint> seen = readings(from + sensor.lag, read_until);
    for (const PowerPoint& point : seen) {
      const double entered = sensor.step(point.time - from);
      const double left = sensor.step(point.time - to);
      const double due = point.watts - level_before * (1 - entered) - level_after * left;
      weight += square(entered - left);
      product += (entered - left) * due;
      squares += square(due);
    }
    if (weight <= 0 || seen.size() < 2) return integrate(from, to);
    const double watts = product / weight;
    const double misfit = std::max(0.0, squares - watts * product) / (seen.size() - 1);
    const double seconds = to_seconds(to - from);
    // Half a millisecond of doubt about the sensor's lag, and the scatter about the fit.
    const double timing = std::abs(watts - level_before) * std::min(5e-4, seconds / 20);
    return Integral{{watts * seconds, seconds}, misfit / weight * square(seconds) + square(timing), watts};
  };
  if (end - start <= 3 * edge) return fit(start, end, before.back().watts, after.front().watts, end + edge);

  Integral result = integrate(start + edge, end - edge);
  const double entering = readings(end - 2 * edge, end - edge + sensor.lag).empty()
                              ? before.back().watts
                              : readings(end - 2 * edge, end - edge + sensor.lag).back().watts;
  for (const Integral& part : {fit(start, start + edge, before.back().watts, 0, start + edge + sensor.lag),
                               fit(end - edge, end, entering, after.front().watts, end + edge)}) {
    result.power += part.power;
    result.variance += part.variance;
    keep_peak(result.peak_w, part.peak_w);
  }
  return result;
}

std::vector<PowerPoint> PowerSignal::readings(Nanos start, Nanos end) const {
  if (end < start) return {};
  return {std::ranges::lower_bound(points_, start, {}, &PowerPoint::time),
          std::ranges::upper_bound(points_, end, {}, &PowerPoint::time)};
}

void PowerSignal::forget_before(Nanos time) {
  while (points_.size() > 1 && points_[1].time < time) points_.pop_front();
}

}  // namespace gpuscope
