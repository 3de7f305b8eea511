#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "analysis/energy_split.h"

namespace gpuscope {
namespace {

double between(double low, double high) {
  return low + (high - low) * *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 1001)) / 1000;
}

bool close(double a, double b) { return std::abs(a - b) <= 1e-7 * (1 + std::abs(a) + std::abs(b)); }

/// Readings every 20 ms for two seconds, the ring's stamps being late by up to half of that.
PowerSignal any_signal(double low_w, double high_w) {
  const auto sensor = static_cast<Sensor>(between(0, kCount<Sensor> - 0.01));
  std::vector<PowerReading> readings;
  for (Nanos time = 0; time <= 2 * kSecond; time += 20 * kMillisecond) {
    const Nanos late = between(0, 1) < 0.2 ? from_seconds(between(0, 0.01)) : 0;
    readings.push_back({time + late, 0, sensor, between(low_w, high_w)});
  }
  PowerSignal signal(20 * kMillisecond, std::nullopt);
  signal.add(readings);
  return signal;
}

RC_GTEST_PROP(Power, NeighbouringIntervalsAddUp, ()) {
  const PowerSignal signal = any_signal(50, 700);
  const Nanos start = from_seconds(between(-1, 1));
  const Nanos middle = start + from_seconds(between(0, 1));
  const Nanos end = middle + from_seconds(between(0, 2));
  Integral parts = signal.integrate(start, middle);
  parts += signal.integrate(middle, end);
  const Integral whole = signal.integrate(start, end);
  RC_ASSERT(close(parts.power.sum, whole.power.sum));
  RC_ASSERT(close(parts.power.seconds, whole.power.seconds));
  RC_ASSERT(close(parts.variance, whole.variance));
}

RC_GTEST_PROP(Power, SteadyPowerIsNotMistakenForABurst, ()) {
  const double seconds = between(0.001, 0.6);
  const Nanos start = from_seconds(between(0.2, 0.6));
  const Integral burst = any_signal(300, 300).integrate_burst(start, start + from_seconds(seconds));
  RC_ASSERT(std::abs(burst.power.sum - 300 * seconds) < 1e-5);
}

PhaseTally any_phase() {
  PhaseTally phase;
  phase.seconds = between(0.01, 10);
  phase.power.add(between(60, 700), phase.seconds);
  phase.variance = between(0, 10);
  phase.profiled_s = between(0, 1) < 0.3 ? phase.seconds : 0;
  phase.capped_s = between(0, phase.seconds);
  phase.own_share_s = between(0, phase.seconds / 2);
  phase.others_share_s = between(0, phase.seconds / 2);
  phase.temperature_c.add(between(30, 80), phase.seconds);
  for (const Share share : every<Share>()) phase.activity[share].add(between(0, 1), phase.seconds);
  return phase;
}

RC_GTEST_PROP(Energy, PartsAddUpToTheTotalWhateverIsKnown, (bool integrated)) {
  Tally tally;
  for (PhaseTally& phase : tally.phases.values) {
    if (between(0, 1) < 0.5) phase = any_phase();
  }
  RC_PRE(tally.whole().seconds > 0);
  SplitBasis basis{
      integrated ? DeviceKind::integrated : DeviceKind::gpu, {}, {between(0.95, 1.05), 0.01}, &tally};
  for (std::optional<Level>& level : basis.levels.values) {
    if (between(0, 1) < 0.7) level = Level{{between(50, 200), 2}, 45, {0.3, 0.3}};
  }
  const EnergySplit split = split_energy(tally, basis);
  double sum = 0;
  for (const MaybeEstimate& part : split.parts.values) {
    sum += part.value_or(Estimate{}).value;
    RC_ASSERT(part.value_or(Estimate{}).error >= 0);
  }
  RC_ASSERT(close(sum, split.total.value_or(Estimate{}).value));
  RC_ASSERT(split.parts[Part::work].value_or(Estimate{}).value >= 0);
}

RC_GTEST_PROP(Energy, TenantsPortionsAddUp, ()) {
  const PhaseTally joint = any_phase();
  std::vector<Tenant> tenants(static_cast<size_t>(between(1, 5)));
  for (Tenant& tenant : tenants) {
    tenant.share_s = between(0, joint.seconds);
    if (between(0, 1) < 0.6) tenant.solo.add(any_phase(), between(0, 3000));
  }
  const double work_j = between(0, 3000);
  double sum_j = 0, busy_s = 0;
  for (const Portion& portion : divide(joint, work_j, tenants)) {
    RC_ASSERT(portion.work_j.value >= 0);
    RC_ASSERT(std::isfinite(portion.work_j.error));
    sum_j += portion.work_j.value;
    busy_s += portion.activity_s[Share::busy].value_or(-1);
  }
  RC_ASSERT(close(sum_j, work_j));
  RC_ASSERT(close(busy_s, joint.activity[Share::busy].sum));
}

}  // namespace
}  // namespace gpuscope
