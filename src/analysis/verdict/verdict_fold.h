#pragma once

#include "analysis/verdict/facts.h"

namespace gpuscope {

/// Gathers evidence, and decides whether the measured processes used the GPU.
class VerdictFold {
 public:
  void add(const Batch& batch) { facts_.add(batch); }
  /// `summary` has everything but the verdict and the findings.
  Verdict decide(const Summary& summary) const;
  /// Puts the findings that qualify a "yes" in front of the others.
  void qualify(Summary& summary) const;

 private:
  Facts facts_;
};

}  // namespace gpuscope
