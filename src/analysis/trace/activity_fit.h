#pragma once

// A counter sample is the sum, over the operations that it overlaps, of their activity times the part of the
// sample that they cover. Over many launches that resolves kernels much shorter than a sample.

#include <map>

#include "analysis/trace/slots.h"

namespace gpuscope {

/// The activity of some cells while they ran.
struct ActivityEstimate {
  Activity activity;  ///< Empty if no sample covered them.
  double error = 1;
};

class ActivityFit {
 public:
  /// Valid until the fit or the cells change.
  class Result {
   public:
    ActivityEstimate of(CellIds ids) const;
    /// Near -1 if the samples only show the sum of the two.
    double correlation(CellIds a, CellIds b) const;

   private:
    friend class ActivityFit;
    Result(const ActivityFit& fit, const Cells& cells) : fit_(fit), cells_(cells) {}
    Terms mean_of(CellIds ids) const;

    const ActivityFit& fit_;
    const Cells& cells_;
    std::vector<Posterior> posteriors_;
    EnumMap<Share, std::optional<size_t>> posterior_of_;
  };

  ActivityFit();

  void add(const ActivityReading& reading) { waiting_.push_back(reading); }
  /// Follows the timeline, which has just added `pieces`.
  void advance(const Timeline& timeline, size_t pieces, const Cells& cells);
  Result solve(const Cells& cells) const;
  bool has_samples() const { return has_samples_; }

 private:
  void observe(const ActivityReading& reading, const Timeline& timeline, const Cells& cells);
  std::vector<Belief> beliefs(const Cells& cells) const;

  Slots slots_;
  std::deque<ActivityReading> waiting_;
  std::map<unsigned, Regression> by_shares_;  // Chips that cannot count all pipes at once alternate sets.
  std::vector<double> sampled_s_;             // For each cell.
  TermSum inputs_;
  int since_dropout_ = 0;
  bool has_samples_ = false;
};

}  // namespace gpuscope
