#pragma once

// Splits a shared GPU by what each tenant did. The GPU runs one context at a time, so in joint time a
// tenant contributes its time share times what it draws alone.

#include <span>
#include <vector>

#include "analysis/tally.h"

namespace gpuscope {

/// What a tenant did while it was the only one working.
struct Solo {
  double busy_s = 0;
  double work_j = 0;
  Mean clock_mhz;
  ActivitySums activity;

  void add(const PhaseTally& phase, double work_joules);
  bool known() const { return busy_s >= 0.21; }
  /// A unit's use for each second of busy time, if that is known.
  Maybe use(Share share) const;
  /// The clock during `joint`, against the clock alone.
  double speed_up(const PhaseTally& joint) const;
};

struct Tenant {
  double share_s = 0;  ///< Its time on the GPU during the joint time.
  Solo solo;
  double share_deviation = 0;  ///< As a fraction of `share_s`.
  double efficiency = 1;       ///< The part of `share_s` that was not spent switching between contexts.
};

struct Portion {
  EnumMap<Share, Maybe> activity_s;  ///< Activity times seconds; empty where tenants cannot be told apart.
  Estimate work_j;
};

/// Divides the activity of `joint`, and its `work_j`, so that the portions add up.
std::vector<Portion> divide(const PhaseTally& joint, double work_j, std::span<const Tenant> tenants);

}  // namespace gpuscope
