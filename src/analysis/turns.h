#pragma once

#include "analysis/sharing.h"

namespace gpuscope {

/// Whether to believe that two tenants of a GPU that is never idle get equal turns, as they do if both always
/// have work waiting. Short tallies that will be added up must not, since each would lean the same way.
enum class EqualTurns { likely, unassumed };

/// Sharpens the time shares of two tenants, which the driver only samples. Each unit's use in the joint time
/// is the sum of theirs, so a tenant that was seen alone shows in it how long it ran.
void weigh_turns(const PhaseTally& joint, Tenant& first, Tenant& second, EqualTurns equal_turns);

}  // namespace gpuscope
