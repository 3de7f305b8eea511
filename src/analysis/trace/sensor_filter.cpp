#include "analysis/trace/sensor_filter.h"

#include <cmath>
#include <utility>

namespace gpuscope {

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
