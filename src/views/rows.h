#pragma once

// A row for each device and interval: what `watch` and `report --csv` write.

#include "analysis/summary.h"

namespace gpuscope {

enum class RowFormat { table, csv, jsonl };
constexpr auto names(RowFormat) { return name_list("table", "csv", "jsonl"); }

std::string row_header(RowFormat layout);
/// `started_unix_ns` dates the row, if the run's wall-clock start is known.
std::string row_text(RowFormat layout, const DeviceSummary& device, std::optional<int64_t> started_unix_ns);

/// Users' text as a CSV cell that a spreadsheet will not take for a formula.
std::string csv_cell(std::string_view text);

}  // namespace gpuscope
