#pragma once

#include <initializer_list>

#include "analysis/estimate.h"
#include "util/clock.h"

namespace gpuscope {

/// Who held a device, and who worked on it, during a slice of time. "Own" means the measured processes.
enum class Phase {
  vacant,           ///< No context.
  own_edge,         ///< Our context was being made or torn down, and nobody else had one.
  own_idle,         ///< Only we had a context, and nothing ran.
  others_idle,      ///< Someone else had a context, and nothing ran.
  own_work,         ///< Only we had a context, and work ran.
  own_work_beside,  ///< Only we worked, beside someone else's idle context.
  others_work,      ///< Only others worked.
  joint_work,       ///< Both worked.
  unclear,          ///< The evidence does not say.
};
constexpr auto names(Phase) {
  return name_list("vacant", "own_edge", "own_idle", "others_idle", "own_work", "own_work_beside",
                   "others_work", "joint_work", "unclear");
}

using ActivitySums = EnumMap<Share, Mean>;

/// The means, with `cuda_cores` filled in.
Activity mean_activity(const ActivitySums& sums);
/// Sets `cuda_cores` to the busiest math pipe.
void derive_cuda_cores(Activity& activity);

/// Sums over the slices of one phase.
struct PhaseTally {
  double seconds = 0;
  Mean power;           ///< Its sum is joules, over the time that the sensor covered.
  double variance = 0;  ///< Of those joules, from sampling.
  double undone_j = 0;  ///< The part of them that comes from undoing the sensor's averaging.
  double profiled_s = 0;
  double capped_s = 0;
  double hot_s = 0;
  double own_share_s = 0;
  double others_share_s = 0;
  Mean temperature_c;
  Mean clock_mhz;
  ActivitySums activity;

  PhaseTally& operator+=(const PhaseTally& other);
};

/// Everything measured on one device over some time. Tallies of neighbouring times add up, and hold no
/// idle or context level, so a level learnt later still applies to them.
struct Tally {
  Nanos start = kNever;
  Nanos end = -kNever;
  EnumMap<Phase, PhaseTally> phases;
  Mean memory_clock_mhz;
  Mean video;
  Maybe peak_w;
  Maybe peak_memory_bytes;
  Maybe peak_own_memory_bytes;
  double own_context_s = 0;
  int64_t throttle = 0;  ///< Every reason seen.

  bool empty() const { return end <= start; }
  PhaseTally sum(std::initializer_list<Phase> chosen) const;
  PhaseTally whole() const;
  /// The phase with the most energy, where corrections to the whole are booked.
  PhaseTally& main_phase();
  Tally& operator+=(const Tally& other);
};

void keep_peak(Maybe& peak, Maybe value);

}  // namespace gpuscope
