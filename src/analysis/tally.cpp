#include "analysis/tally.h"

#include <algorithm>

namespace gpuscope {

void keep_peak(Maybe& peak, Maybe value) { peak = std::max(peak, value); }

void derive_cuda_cores(Activity& activity) {
  activity[Share::cuda_cores].reset();
  if (!activity[Share::fp32]) return;  // Without the main pipe, the busiest of the rest would mislead.
  for (const Share pipe : kMathPipes) keep_peak(activity[Share::cuda_cores], activity[pipe]);
}

Activity mean_activity(const ActivitySums& sums) {
  Activity activity;
  for (const Share share : every<Share>()) activity[share] = sums[share].value();
  derive_cuda_cores(activity);
  return activity;
}

PhaseTally& PhaseTally::operator+=(const PhaseTally& other) {
  if (other.seconds == 0) return *this;
  seconds += other.seconds;
  power += other.power;
  variance += other.variance;
  undone_j += other.undone_j;
  profiled_s += other.profiled_s;
  capped_s += other.capped_s;
  hot_s += other.hot_s;
  own_share_s += other.own_share_s;
  others_share_s += other.others_share_s;
  temperature_c += other.temperature_c;
  clock_mhz += other.clock_mhz;
  for (const Share share : every<Share>()) activity[share] += other.activity[share];
  return *this;
}

PhaseTally Tally::sum(std::initializer_list<Phase> chosen) const {
  PhaseTally total;
  for (const Phase phase : chosen) total += phases[phase];
  return total;
}

PhaseTally Tally::whole() const {
  PhaseTally total;
  for (const PhaseTally& phase : phases.values) total += phase;
  return total;
}

PhaseTally& Tally::main_phase() {
  return *std::ranges::max_element(phases.values, {}, [](const PhaseTally& p) { return p.power.sum; });
}

Tally& Tally::operator+=(const Tally& other) {
  start = std::min(start, other.start);
  end = std::max(end, other.end);
  for (const Phase phase : every<Phase>()) phases[phase] += other.phases[phase];
  memory_clock_mhz += other.memory_clock_mhz;
  video += other.video;
  keep_peak(peak_w, other.peak_w);
  keep_peak(peak_memory_bytes, other.peak_memory_bytes);
  keep_peak(peak_own_memory_bytes, other.peak_own_memory_bytes);
  own_context_s += other.own_context_s;
  throttle |= other.throttle;
  return *this;
}

}  // namespace gpuscope
