#pragma once

#include "analysis/device_fold.h"
#include "analysis/summary.h"

namespace gpuscope {

/// A device's notes from its sources, by kind.
using Notes = EnumMap<NoteKind, TextByKey>;

/// The figures for a tally of one device, each with its source or the reason for its absence.
DeviceSummary summarise_device(const DeviceFold& fold, const Notes& notes, const SplitBasis& basis,
                               const Tally& tally);

/// Why a device lacks the figure with this key.
std::string reason_for(const DeviceSummary& device, const std::string& key,
                       const char* otherwise = "it was not measured");

}  // namespace gpuscope
