#include "analysis/verdict/verdict_fold.h"

#include "util/text.h"

namespace gpuscope {

void VerdictFold::add(const Batch& batch) {
  for (const Evidence& evidence : batch.all<Evidence>()) clues_.insert(evidence.clue);
}

Verdict VerdictFold::decide(const Summary& summary) const {
  Verdict verdict;
  if (const auto why = summary.unavailable.find("devices"); why != summary.unavailable.end()) {
    verdict.evidence.push_back(why->second);
    return verdict;
  }
  verdict.stage = summary.devices.empty() ? Stage::driver : Stage::context;
  for (const DeviceSummary& device : summary.devices)
    keep_peak(verdict.busy_share, device.own_activity[Share::busy]);
  if (clues_.contains(Clue::kernel) || verdict.busy_share > 0.01) {
    verdict.gpu_used = Answer::yes;
    verdict.stage = verdict.busy_share >= 0.5 ? Stage::busy : Stage::kernels;
  }
  return verdict;
}

}  // namespace gpuscope
