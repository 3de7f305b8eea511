#pragma once

#include <deque>

#include "analysis/tally.h"
#include "samples/samples.h"

namespace gpuscope {

/// One device's recent activity readings from every source.
class ActivitySignal {
 public:
  void add(const ActivityReading& reading);
  /// Each share from the best source that has it; a worse one fills in the time that a better one missed.
  ActivitySums integrate(Nanos start, Nanos end) const;
  /// Whether anything ran in an interval, or close enough that a source's timing could hide it.
  std::optional<bool> worked(Nanos start, Nanos end) const;
  bool profiled(Nanos start, Nanos end) const;
  /// The stretch around `time`, as far as `reach` either way, in which each pipe's use stayed level. Empty if
  /// it is too short to be more than chance.
  std::optional<std::pair<Nanos, Nanos>> plateau(Nanos time, Nanos reach) const;
  void forget_before(Nanos time);

  /// The best source that has given a share.
  std::optional<ActivitySource> source_of(Share share) const { return best_[share]; }
  /// How often the counters were found to read zero on a busy GPU. They then give no shares until they
  /// recover.
  int counter_failures() const { return counter_failures_; }

 private:
  void check_counters(const ActivityReading& reading);
  ActivitySums integrate(ActivitySource source, Nanos start, Nanos end) const;

  EnumMap<ActivitySource, std::deque<ActivityReading>> readings_;
  EnumMap<Share, std::optional<ActivitySource>> best_;
  Nanos zeros_since_ = kNever;
  bool counters_dead_ = false;
  int counter_failures_ = 0;
};

}  // namespace gpuscope
