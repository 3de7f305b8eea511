#include "analysis/power_signal.h"

#include <algorithm>
#include <cmath>

#include "analysis/tally.h"

namespace gpuscope {
namespace {

constexpr double kMisfitInflation = 2;  // A load that is not level misses the fit in runs, not at random.
constexpr double kEdgeDoubt_s = 4e-4;
constexpr size_t kMeterSteps = 5;
constexpr Nanos kSlowestMeter = 20 * kSecond;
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

Integral& Integral::operator+=(const Integral& other) {
  power += other.power;
  variance += other.variance;
  undone_j += other.undone_j;
  keep_peak(peak_w, other.peak_w);
  return *this;
}

SensorResponse PowerSignal::response() const {
  SensorResponse response = sensor_ ? response_of(*sensor_) : SensorResponse{};
  if (sensor_ == Sensor::rail && averaging_s_) response.tau = from_seconds(*averaging_s_);
  return response;
}

// A meter keeps its own pace, whatever the session's.
Nanos PowerSignal::usual_step() const {
  std::vector<Nanos> steps = meter_steps_;
  std::ranges::sort(steps);
  return steps.empty() ? period_ : std::max(period_, steps[(steps.size() - 1) / 2]);
}

Nanos PowerSignal::longest_step() const {
  return sensor_ == Sensor::ring ? std::max(kSecond / 2, 5 * ring_period_)
                                 : std::max(kSecond * 3 / 2, 3 * usual_step());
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
    if (sensor_ == Sensor::meter && !points_.empty()) {
      if (meter_steps_.size() == kMeterSteps) meter_steps_.erase(meter_steps_.begin());
      meter_steps_.push_back(std::min(kSlowestMeter, time - points_.back().time));
    }
    points_.push_back({time, reading.watts, reading.time - time <= ring_period_ * 3 / 5});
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
  const Nanos hold = shift + (sensor_ == Sensor::ring ? longest_step() / 4 : usual_step() * 3 / 2);
  const Nanos longest = longest_step();
  start += shift;
  end += shift;
  const auto add_segment = [&](const PowerPoint& a, const PowerPoint& b) {
    const Nanos from = std::max(start, a.time);
    const Nanos to = std::min(end, b.time);
    if (to <= from || (b.time - a.time > longest && b.time - a.time != hold)) return;
    const double span_s = to_seconds(b.time - a.time);
    const double slope = (b.watts - a.watts) / span_s;
    const double middle = a.watts + slope * to_seconds(from - a.time + (to - from) / 2);
    result.power.add(middle + to_seconds(sensor.tau) * slope, to_seconds(to - from));
    result.undone_j += to_seconds(sensor.tau) * slope * to_seconds(to - from);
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

// Readings blur a change of load over `blur` to either side. If power is level beyond that, what it shows
// there above that level belongs inside.
Integral PowerSignal::gather(Nanos start, Nanos end) const {
  const Nanos step = sensor_ == Sensor::ring ? std::max(ring_period_, kMillisecond) : usual_step();
  const Nanos blur = response().window / 2 + step;
  Integral result = integrate(start, end);
  for (const auto& [from, beyond] :
       {std::pair(start - blur, start - blur - step), std::pair(end, end + blur)}) {
    const Integral margin = integrate(from, from + blur);
    const Integral level = integrate(beyond, beyond + step);
    if (level.power.seconds <= 0) continue;
    const double spilt = margin.power.sum - *level.power.value() * margin.power.seconds;
    const double doubt = 12 * level.variance * square(static_cast<double>(blur) / step);
    const double trust = square(spilt) / (square(spilt) + doubt + 1e-18);
    result.power.sum = std::max(0.0, result.power.sum + trust * spilt);
    result.variance += trust * (doubt + margin.variance);
  }
  return result;
}

// Fits one level to the readings that an interval left its mark on, given the levels on either side.
Integral PowerSignal::fit_level(Nanos start, Nanos end, double watts_before, double watts_after,
                                Nanos read_until) const {
  const SensorResponse sensor = response();
  double weight = 0, product = 0, squares = 0, marks = 0, dues = 0;
  int count = 0;
  for (const PowerPoint& point : readings(start + sensor.lag, read_until)) {
    if (!point.timely) continue;
    const double entered = sensor.step(point.time - start);
    const double left = sensor.step(point.time - end);
    const double due = point.watts - watts_before * (1 - entered) - watts_after * left;
    weight += square(entered - left);
    product += (entered - left) * due;
    squares += square(due);
    marks += entered - left;
    dues += due;
    ++count;
  }
  const bool whole = read_until > end + sensor.lag;
  const Integral plain = gather(start, end);
  if (weight <= 0 || count < 3) return plain;
  const double seconds = to_seconds(end - start);
  const double level = product / weight;
  const double misfit = std::max(0.0, squares - level * product) / (count - 1);
  // A load that is not level leaves residuals, and over several readings their sum is energy.
  const double watts = end - start > 2 * sensor.tau + ring_period_ ? dues / marks : level;
  // The sensor itself samples every few milliseconds, so it sees each end a little early or late.
  const double jump = std::hypot(watts - watts_before, whole ? watts - watts_after : 0);
  const double variance = kMisfitInflation * misfit / weight * square(seconds) +
                          square(jump * std::min(kEdgeDoubt_s, seconds / 20));
  return variance < plain.variance ? Integral{{watts * seconds, seconds}, variance, 0, watts} : plain;
}

// A long interval is two fitted ends and a plain middle.
Integral PowerSignal::integrate_burst(Nanos start, Nanos end) const {
  const SensorResponse sensor = response();
  const Nanos edge = sensor.reach();
  const std::vector<PowerPoint> before = readings(start - edge, start + sensor.lag);
  const std::vector<PowerPoint> after = readings(end + edge, end + 2 * edge);
  if (sensor_ != Sensor::ring || before.empty() || after.empty()) return gather(start, end);
  const std::vector<PowerPoint> late = readings(end - 2 * edge, end - edge + sensor.lag);
  if (end - start <= 3 * edge || late.empty()) {
    return fit_level(start, end, before.back().watts, after.front().watts, end + edge);
  }
  Integral result = integrate(start + edge, end - edge);
  result += fit_level(start, start + edge, before.back().watts, 0, start + edge + sensor.lag);
  result += fit_level(end - edge, end, late.back().watts, after.front().watts, end + edge);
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
