#pragma once

#include <deque>

#include "analysis/regions.h"

namespace gpuscope {

/// Gives figures to the ranges of a run that traces no kernels, from the time that they were open. Only
/// libgpuscope's regions reach such a run, and their ends are where their GPU work began and ended.
class UntracedRanges {
 public:
  /// What lies from `from` to `to` is reported.
  void add(const Batch& batch, Nanos from, Nanos to);
  /// Measures what has ended by `limit`.
  void settle(const Analyzer& analyzer, Nanos limit);
  /// How long readings must be kept. A region's name arrives as it begins, but its times only as it ends.
  Nanos keep() const { return names_.empty() ? 0 : kLongestStretch + 10 * kSecond; }
  /// Fills in the ranges that `summary` lists.
  void describe(const Analyzer& analyzer, Summary& summary) const;

 private:
  struct Entry {
    RegionTimes times;
    RegionSums sums;
    bool too_long = false;
    std::deque<Stretch> covered;
    std::vector<Stretch> earlier;  // What an instance adds before those that ended inside it.

    void add(Nanos start, Nanos end);
    void settle(const Analyzer& analyzer, Nanos limit);
  };

  bool traced_ = false;
  std::map<int64_t, std::string> names_;
  std::map<std::pair<int, std::string>, Entry> entries_;  // By pid and name.
};

}  // namespace gpuscope
