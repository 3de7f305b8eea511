#pragma once

#include <deque>
#include <span>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/sensor.h"

namespace gpuscope {

struct PowerPoint {
  Nanos time = 0;
  double watts = 0;
  bool timely = true;  ///< False if it was fetched so late that it may be from another moment.
};

/// Energy over the part of an interval that readings covered.
struct Integral {
  Mean power;
  double variance = 0;
  Maybe peak_w;
};

/// One device's recent power readings, and the energy that they imply for any interval.
class PowerSignal {
 public:
  /// `period` is the usual time between polls; readings much further apart have a gap between them.
  explicit PowerSignal(Nanos period) : period_(period) {}

  /// Keeps the best sensor's readings. Returns those that it kept, with their stamps corrected.
  std::vector<PowerPoint> add(std::span<const PowerReading> readings);
  /// Energy with the sensor's lag undone. Neighbouring intervals add up exactly.
  Integral integrate(Nanos start, Nanos end) const;
  /// The same for an interval at whose ends the load is known to change, which pins short ones down.
  Integral integrate_burst(Nanos start, Nanos end) const;
  /// The raw readings taken in an interval.
  std::vector<PowerPoint> readings(Nanos start, Nanos end) const;
  void forget_before(Nanos time);

  std::optional<Sensor> sensor() const { return sensor_; }
  SensorResponse response() const { return sensor_ ? response_of(*sensor_) : SensorResponse{}; }

 private:
  Nanos on_grid(Nanos stamp);
  Nanos longest_step() const;

  Nanos period_;
  Nanos ring_period_ = 0;
  std::deque<Nanos> lateness_;  // Of the ring's latest stamps.
  std::optional<Sensor> sensor_;
  std::deque<PowerPoint> points_;
};

}  // namespace gpuscope
