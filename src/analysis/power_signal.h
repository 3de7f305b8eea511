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
  double undone_j = 0;  ///< The part of the energy that comes from undoing the sensor's averaging.
  Maybe peak_w;

  Integral& operator+=(const Integral& other);
};

/// One device's recent power readings, and the energy that they imply for any interval.
class PowerSignal {
 public:
  /// `period` is the usual time between polls; readings much further apart have a gap between them.
  PowerSignal(Nanos period, Maybe averaging_s) : period_(period), averaging_s_(averaging_s) {}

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
  SensorResponse response() const;
  /// The time between the ring's readings, or zero if that is not known.
  Nanos ring_period() const { return ring_period_; }
  /// The usual time between readings that do not come from the ring.
  Nanos usual_step() const;

 private:
  Nanos on_grid(Nanos stamp);
  Nanos longest_step() const;

  Integral gather(Nanos start, Nanos end) const;
  Integral fit_level(Nanos start, Nanos end, double watts_before, double watts_after, Nanos read_until) const;

  Nanos period_;
  Maybe averaging_s_;
  std::vector<Nanos> meter_steps_;  // The latest few.
  Nanos ring_period_ = 0;
  std::deque<Nanos> lateness_;  // Of the ring's latest stamps.
  std::optional<Sensor> sensor_;
  std::deque<PowerPoint> points_;
};

}  // namespace gpuscope
