#include "analysis/sensor.h"

#include <cmath>

namespace gpuscope {

double SensorResponse::step(Nanos age) const {
  const auto since = static_cast<double>(age - lag);
  if (since <= 0) return 0;
  if (tau > 0) return 1 - std::exp(-since / tau);
  return window > 0 ? std::min(1.0, since / window) : 1;
}

}  // namespace gpuscope
