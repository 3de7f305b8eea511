#pragma once

#include <map>

#include "analysis/energy_split.h"
#include "analysis/occupants.h"

namespace gpuscope {

/// One process on one device, since it was first seen. The running totals never go down, and over all
/// processes they add up to no more than the device's.
struct ProcessFigures {
  int device = 0;
  ProcessIdentity identity;  ///< Only the pid, if the process is in another namespace.
  bool foreign = false;
  Maybe memory_bytes;
  double idle_s = 0;  ///< Since it last worked, or was first seen.
  Activity activity;  ///< Over about the last second.
  Maybe watts;        ///< Its work, and its part of the open context, over about the last second.
  MaybeEstimate joules;
  Activity activity_s;
};

/// Keeps running per-process figures for one device, for live views and exporters.
class ProcessLedger {
 public:
  void add(const Tally& slice, const Census& census, const SplitBasis& basis);
  /// Forgets a pid that now names another process.
  void forget(int pid) { accounts_.erase(pid); }
  std::vector<ProcessFigures> figures() const;

 private:
  struct Account {
    ProcessFigures figures;
    Solo solo;
    ActivitySums recent_activity;
    Mean recent_power;
  };

  static void credit(Account& account, const PhaseTally& whole, const Portion& portion, MaybeEstimate joules);

  std::map<int, Account> accounts_;
};

}  // namespace gpuscope
