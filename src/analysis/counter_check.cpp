#include "analysis/counter_check.h"

#include <cmath>

namespace gpuscope {
namespace {

// The counter steps every 100 ms, so a reading's age is uniform over that.
constexpr Nanos kMeanAge = 50 * kMillisecond;
constexpr double kAgeDeviation_s = 0.029;
constexpr double kGrossDisagreement = 0.1;

}  // namespace

void CounterCheck::add(const EnergyReading& reading) {
  pending_.push_back(reading);
  if (integrated_to_ == kNever) integrated_to_ = reading.time - kMeanAge;
}

void CounterCheck::settle(const PowerSignal& power, Nanos time) {
  const auto integrate_to = [&](Nanos end) {
    if (end <= integrated_to_) return;
    since_last_ += power.integrate(integrated_to_, end).power;
    integrated_to_ = end;
  };
  for (; !pending_.empty() && pending_.front().time - kMeanAge <= time; pending_.pop_front()) {
    const EnergyReading& reading = pending_.front();
    integrate_to(reading.time - kMeanAge);
    const double variance =
        square(kAgeDeviation_s *
               power.integrate(reading.time - 2 * kMeanAge, reading.time).power.value().value_or(0));
    const bool reset = last_ && reading.microjoules < last_->microjoules;
    resets_ += reset;
    if (last_ && !reset && since_last_.seconds >= 0.999 * to_seconds(reading.time - last_->time)) {
      counted_j_ += 1e-6 * (static_cast<double>(reading.microjoules) - last_->microjoules);
      integrated_j_ += since_last_.sum;
      open_variance_ = variance;
    } else {
      closed_variance_ += open_variance_ + variance;
      open_variance_ = 0;
    }
    last_ = reading;
    since_last_ = {};
  }
  // Stop short of where a reading that has yet to arrive could fall.
  integrate_to(time - kMeanAge);
}

double CounterCheck::ratio_error() const {
  return kZ95 * std::sqrt(closed_variance_ + open_variance_) / integrated_j_;
}

Maybe CounterCheck::disagreement() const {
  if (integrated_j_ <= 0) return std::nullopt;
  const double ratio = counted_j_ / integrated_j_;
  return std::abs(ratio - 1) > kGrossDisagreement + 2 * ratio_error() ? Maybe(ratio) : std::nullopt;
}

Estimate CounterCheck::gain(double prior_error) const {
  if (const Maybe ratio = disagreement()) return {1, std::abs(*ratio - 1)};
  if (!used() || prior_error <= 0) return {1, prior_error};
  const double weight = square(prior_error) / (square(prior_error) + square(ratio_error()));
  return {1 + weight * (counted_j_ / integrated_j_ - 1), prior_error * std::sqrt(1 - weight)};
}

}  // namespace gpuscope
