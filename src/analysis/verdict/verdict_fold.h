#pragma once

#include <set>

#include "analysis/summary.h"
#include "samples/batch.h"

namespace gpuscope {

/// Gathers evidence, and decides whether the measured processes used the GPU.
class VerdictFold {
 public:
  void add(const Batch& batch);
  /// `summary` has everything but the verdict and the findings.
  Verdict decide(const Summary& summary) const;

 private:
  std::set<Clue> clues_;
};

}  // namespace gpuscope
