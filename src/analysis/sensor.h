#pragma once

#include "samples/samples.h"

namespace gpuscope {

/// How a sensor's reading follows true power: a delay, then a moving average, then a first-order filter.
struct SensorResponse {
  Nanos lag = 0;
  Nanos window = 0;
  Nanos tau = 0;
  double gain_error = 0;  ///< 95% half-width against the card's own energy counter, as a fraction.

  /// How long after a change the reading has all but followed it.
  Nanos reach() const { return lag + window + 7 * tau; }
  /// The part of a reading that is due to one watt drawn from `age` ago until the reading.
  double step(Nanos age) const;
};

constexpr SensorResponse response_of(Sensor sensor) {
  switch (sensor) {
    case Sensor::ring:  // Fitted to bursts of known timing on an H100; see docs/energy.md.
      return {3500 * kMicrosecond, 0, 12500 * kMicrosecond, 0.01};
    case Sensor::meter:
      return {0, 0, 0, 0.005};
    case Sensor::rail:  // The INA3221's recursive average, as NVIDIA configures it.
      return {0, 0, 430 * kMillisecond, 0.005};
    case Sensor::instant:  // The ring's value, updated every 100 ms: on average, a window over that.
      return {12 * kMillisecond, 100 * kMillisecond, 0, 0.02};
    case Sensor::average:
      return {50 * kMillisecond, kSecond, 0, 0.02};
  }
  return {};
}

}  // namespace gpuscope
