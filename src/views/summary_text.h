#pragma once

#include "analysis/process_ledger.h"
#include "analysis/summary.h"
#include "views/units.h"

namespace gpuscope {

/// The summary that `run`, `attach` and `report` print.
std::string summary_text(const Summary& summary, const TextStyle& style);
/// What `status` prints.
std::string snapshot_text(const Summary& summary, const std::vector<ProcessFigures>& processes,
                          const TextStyle& style);

}  // namespace gpuscope
