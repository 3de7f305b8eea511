#pragma once

// What `report` gives for several recordings.

#include "analysis/job.h"
#include "views/units.h"

namespace gpuscope {

std::string job_text(const Job& job, const TextStyle& style);
/// The usual summary, with `total`, `ranks` and `straggler` added.
std::string job_json(const Job& job);

}  // namespace gpuscope
