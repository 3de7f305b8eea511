#pragma once

#include "analysis/summary.h"
#include "samples/batch.h"

namespace gpuscope {

class TraceFold {
 public:
  void add(const Batch&, Nanos, Nanos) {}
  void add_power(int, const std::vector<PowerPoint>&, const SensorResponse&) {}
  void add_slice(int, const Tally&) {}
  void finish() {}
  void describe(Summary&) const {}
};

}  // namespace gpuscope
