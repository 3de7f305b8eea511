#pragma once

// Parameters of `compare`, and the commands that they expand to. Failures throw UsageError.

#include "analysis/compare/comparison.h"

namespace gpuscope {

struct Parameter {
  std::string name;
  std::vector<std::string> values;
};

/// From comma-separated values, in which "\," is a comma.
Parameter parameter_list(const std::string& name, std::string_view values);
/// From `least` up to `most`.
Parameter parameter_scan(const std::string& name, const std::string& least, const std::string& most,
                         const std::string& step);

/// `text` with each {NAME} replaced by the candidate's value.
std::string substituted(std::string_view text, const Candidate& candidate);

/// For each pattern, a candidate for each combination of the parameters that its command, or `prepare`,
/// mentions. A pattern with no name is named by its command.
std::vector<Candidate> expand(const std::vector<Candidate>& patterns, const std::string& prepare,
                              const std::vector<Parameter>& parameters);

}  // namespace gpuscope
