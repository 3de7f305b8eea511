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
  double capped_s = 0;
  ActivitySums activity;

  void add(const PhaseTally& phase, double work_joules);
  bool known() const { return busy_s >= 0.25; }
};

struct Tenant {
  double share_s = 0;  ///< Its time on the GPU during the joint time.
  Solo solo;
  double share_deviation = 0;  ///< As a fraction of `share_s`.
};

struct Portion {
  EnumMap<Share, Maybe> activity_s;  ///< Activity times seconds; empty where tenants cannot be told apart.
  Estimate work_j;
};

/// Sharpens two sampled time shares. Tenants that both always have work waiting get equal turns, so that is
/// believed of a GPU that is never idle, as far as the samples allow.
void weigh_turns(const PhaseTally& joint, Tenant& first, Tenant& second);

/// Divides the activity of `joint`, and its `work_j`, so that the portions add up.
std::vector<Portion> divide(const PhaseTally& joint, double work_j, std::span<const Tenant> tenants);

}  // namespace gpuscope
