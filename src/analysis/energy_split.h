#pragma once

#include "analysis/levels.h"
#include "analysis/sharing.h"

namespace gpuscope {

/// A board's energy and its parts, which always add up to `total`. A part that depends on a level that
/// was never seen is empty, and its joules are in `unattributed`.
struct EnergySplit {
  MaybeEstimate total;
  EnumMap<Part, MaybeEstimate> parts;
  MaybeEstimate added;  ///< Work, plus the context while only we held one.
  MaybeEstimate added_context;
};

/// What a split rests on, apart from the tally itself.
struct SplitBasis {
  DeviceKind kind = DeviceKind::gpu;
  Levels levels;
  Estimate gain{1, 0};
  const Tally* seen = nullptr;  ///< All of the recording so far: where tenants were seen alone.
  double step_w = 0;            ///< The sensor's resolution.
  double averaging_s = 0;
};

EnergySplit split_energy(const Tally& tally, const SplitBasis& basis);

/// Energy above the open-context level, if that is known.
Maybe work_above_context(const PhaseTally& phase, const SplitBasis& basis);

/// Our portion of the time in which others worked too.
Portion own_portion(const PhaseTally& joint, const SplitBasis& basis);

}  // namespace gpuscope
