#pragma once

// The JSON summary; docs/json.md describes it. Include <nlohmann/json.hpp> only to build on it.

#include <nlohmann/json_fwd.hpp>

#include "analysis/process_ledger.h"
#include "analysis/summary.h"

namespace gpuscope {

using Json = nlohmann::ordered_json;

Json as_json(const Summary& summary);
Json as_json(const DeviceSummary& device);
Json as_json(const ProcessFigures& process);
Json as_json(Maybe value);

/// With a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value, bool one_line = false);
std::string summary_json(const Summary& summary);
/// What `status --json` writes.
std::string snapshot_json(const Summary& summary, const std::vector<ProcessFigures>& processes);
/// One line of `watch --format jsonl`.
std::string device_line(const DeviceSummary& device, const std::string& time);

}  // namespace gpuscope
