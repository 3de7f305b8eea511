#pragma once

// The ring's sensor does not average. It takes a short sample on a clock of its own, and moves its value a
// sixteenth of the way to each. The card reads that value on another clock.

#include <Eigen/Core>

#include "analysis/trace/ring_fit.h"

namespace gpuscope {

/// How both clocks ran during a block.
struct RingTiming {
  /// Each is a shift in milliseconds: all along, or at the block's ends.
  enum Shift : int { read_late, read_drift, tick_late, tick_drift, tick_bend, kShifts };

  double hz = 0;  ///< Zero takes the sensor to see every instant.
  Eigen::Vector<double, kShifts> shifts = decltype(shifts)::Zero();
  double read_blur_ms = 0;  ///< A tick about this near to a reading counts in part.
};

/// Some seconds of readings, and what ran. Times are in milliseconds from their middle.
class RingBlock {
 public:
  struct Load {
    double start = 0;
    double end = 0;
    int16_t column = 0;
    int16_t uneven = 0;  ///< Its slot among the uneven, if not 0.
    float scale = 1;
  };

  /// The columns of respond(), which start with the shifts.
  enum Column : int { first_shape = RingTiming::kShifts, first_load = first_shape + ring_shape::count };

  explicit RingBlock(const RingEvidence& evidence);

  /// The same with at most `count` columns: those that ran least share the last.
  RingBlock grouped(int count) const;

  /// A row for each reading: what one watt of each load adds to it. Given the loads' `watts`, also how it
  /// changes with each shift and each shape; else those columns are zero.
  Eigen::MatrixXd respond(const RingTiming& timing, const Eigen::VectorXd& watts = {}) const;

  const std::vector<Load>& loads() const { return loads_; }
  int columns() const { return slots_.size(); }
  int slot_of(int column) const { return slots_[column]; }
  /// When the sensor was read, less its lag.
  const Eigen::VectorXd& times() const { return times_; }
  const Eigen::VectorXd& watts() const { return watts_; }
  double tau_ms() const { return tau_ms_; }
  double reach_ms() const { return reach_ms_; }
  double half_span_ms() const { return half_span_ms_; }

 private:
  using Cursor = std::vector<Load>::const_iterator;

  void sample(double time, Cursor& cursor, const Eigen::VectorXd& watts, Eigen::VectorXd& into) const;

  double tau_ms_;
  double reach_ms_;
  double half_span_ms_;
  Eigen::VectorXd times_;
  Eigen::VectorXd watts_;
  std::vector<Load> loads_;  // In order.
  std::vector<int> slots_;   // Of each column, longest-running first.
};

}  // namespace gpuscope
