#pragma once

#include "analysis/trace/power_fit.h"

namespace gpuscope {

struct WorkEnergy {
  Estimate total_j;  ///< What the board drew meanwhile.
  Estimate work_j;
};

/// The energy of each cell: the power readings, joined with what its activity suggests and with the
/// device's own figures. Valid until the fit or the cells change.
class EnergyModel {
 public:
  /// With `complete`, the reported cells are all of the device's work, and add up to it.
  EnergyModel(const PowerFit& fit, const Cells& cells, const ActivityFit::Result& activity,
              const DeviceSummary& device, bool complete);

  WorkEnergy of(CellIds ids) const;

 private:
  /// What is expected of a cell's watts before the readings: a sum of unit watts, give or take.
  struct Expectation {
    Terms watts;
    double deviation = 0;
  };

  Expectation expect(const Cell& cell, const ActivityEstimate& estimate) const;
  void believe_in_levels();
  void believe_in_sensor();
  void believe_in_units();
  void believe_in_slots();
  Terms work_of(CellIds ids) const;
  double variance_within_slots(CellIds ids) const;
  void solve();

  const PowerFit& fit_;
  const Cells& cells_;
  const DeviceSummary& device_;
  double headroom_w_;
  std::vector<Expectation> of_cells_;
  std::vector<Expectation> of_slots_;
  std::vector<double> slot_seconds_;
  std::vector<Belief> beliefs_;
  Posterior posterior_;
  double scale_ = 1;
};

}  // namespace gpuscope
