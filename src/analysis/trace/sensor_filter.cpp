#include "analysis/trace/sensor_filter.h"

#include <cmath>
#include <utility>

namespace gpuscope {
namespace {

// How much of the load one of the sensor's samples takes in.
constexpr Nanos kAperture = 200 * kMicrosecond;

}  // namespace

const std::vector<double>& SensorFilter::at(Nanos time, const SensorResponse& sensor,
                                            const Timeline& timeline, const Slots& slots) {
  readings_.resize(slots.size());
  if (sensor.tau == 0) {
    const Nanos window = std::max(sensor.window, kMillisecond);
    std::ranges::fill(readings_, 0);
    timeline.for_each(time - window, time, [&](const Piece& piece) {
      readings_[slots.of(piece.cell)] +=
          piece.running * piece.speed * static_cast<double>(piece.end - piece.start) / window;
    });
  } else if (time > time_ && clock_) {
    const double kept = std::exp(-clock_->period_ns / sensor.tau);
    const auto ticks_until = [&](Nanos end) {
      return static_cast<int64_t>(std::floor((end - clock_->origin) / clock_->period_ns));
    };
    const int64_t last = ticks_until(time),
                  first = ticks_until(std::max(time_, time - 2 * sensor.reach())) + 1;
    const double faded = std::pow(kept, last + 1 - first);
    for (double& reading : readings_) reading = reading > 1e-6 ? reading * faded : 0;
    double weight = (1 - kept) / kAperture;
    for (int64_t tick = last; tick >= first; --tick, weight *= kept) {
      const Nanos middle = clock_->origin + std::llround(tick * clock_->period_ns);
      timeline.for_each(middle - kAperture / 2, middle + kAperture / 2, [&](const Piece& piece) {
        readings_[slots.of(piece.cell)] += weight * piece.running * piece.speed * (piece.end - piece.start);
      });
    }
  } else if (time > time_) {
    const auto left = [&](Nanos then) { return std::exp(static_cast<double>(then - time) / sensor.tau); };
    const double kept = left(time_);
    for (double& reading : readings_) reading = reading > 1e-6 ? reading * kept : 0;
    timeline.for_each(time_, time, [&](const Piece& piece) {
      readings_[slots.of(piece.cell)] += piece.running * piece.speed * (left(piece.end) - left(piece.start));
    });
  }
  time_ = std::max(time_, time);
  return readings_;
}

void SensorFilter::release(int slot) {
  if (static_cast<size_t>(slot) < readings_.size()) readings_[0] += std::exchange(readings_[slot], 0);
}

}  // namespace gpuscope
