#include "analysis/meter_spill.h"

#include <algorithm>

namespace gpuscope {

void MeterSpill::add_start(const PowerSignal& power, Nanos start) {
  const Nanos step = power.usual_step();
  before_ = power.integrate(start - step, start).power;
  level_before_ = power.integrate(start - 2 * step, start - step).power;
}

void MeterSpill::add_after(const PowerSignal& power, Nanos end, Nanos from, Nanos to) {
  const Nanos step = power.usual_step();
  after_ += power.integrate(from, std::min(to, end + step)).power;
  level_after_ += power.integrate(std::max(from, end + step), std::min(to, end + 2 * step)).power;
}

double MeterSpill::joules() const {
  const auto above = [](const Mean& margin, Maybe level) {
    return level ? std::max(0.0, margin.sum - *level * margin.seconds) : 0;
  };
  return above(before_, level_before_.value()) +
         above(after_, level_after_.seconds > 0 ? level_after_.value() : level_before_.value());
}

}  // namespace gpuscope
