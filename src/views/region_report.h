#pragma once

// What the library reports about code regions.

#include "analysis/regions.h"
#include "views/units.h"

namespace gpuscope {

/// A row for each region. `no_gpus` says why, if they only have their time.
std::string regions_text(const std::vector<RegionSummary>& regions, const std::string& no_gpus,
                         const TextStyle& style);
/// The usual summary, whose `ranges` are the regions.
std::string regions_json(const Summary& summary, const std::vector<RegionSummary>& regions);

/// Why a device's activity, or its energy, has a hole. Empty if it has none.
std::string why_no_activity(const DeviceSummary& figures);
std::string why_no_energy(const DeviceSummary& figures);

}  // namespace gpuscope
