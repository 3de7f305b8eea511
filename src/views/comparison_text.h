#pragma once

#include "analysis/compare/comparison.h"
#include "views/units.h"

namespace gpuscope {

/// "42.1 s ± 0.3 s", or "-".
std::string mean_text(Measure measure, const Statistic& statistic, const TextStyle& style);
/// "-25.0% ± 1.2%", "+40.1 ± 0.3 points" or "no significant difference"; empty if there is no change.
std::string change_text(Measure measure, const Statistic& statistic, const TextStyle& style);
/// The findings, then why figures are missing.
std::vector<std::string> comparison_notes(const Comparison& comparison);

std::string comparison_text(const Comparison& comparison, const TextStyle& style);
std::string comparison_markdown(const Comparison& comparison);
std::string comparison_csv(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);

}  // namespace gpuscope
