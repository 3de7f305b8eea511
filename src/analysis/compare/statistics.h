#pragma once

#include "analysis/compare/comparison.h"

namespace gpuscope {

/// One measure over a candidate's runs: each run's figure with its own measurement error, where it has one.
using Observations = std::vector<MaybeEstimate>;

/// Leaves `change`, `bound` and `unavailable` empty.
Statistic summarise(const Observations& runs);

/// By Welch's test. Empty if either side has no figure.
std::optional<Change> change_between(const Observations& reference, const Observations& other, bool shares);

}  // namespace gpuscope
