#include "cli/sweep.h"

#include <algorithm>
#include <cmath>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kMostCandidates = 1000;

[[noreturn]] void refuse_size() {
  throw UsageError(
      format("these parameters give more than {} commands, the most that compare takes", kMostCandidates));
}

std::string placeholder(const std::string& name) { return format("{{{}}}", name); }

bool mentions(const std::string& text, const std::string& name) {
  return text.find(placeholder(name)) != std::string::npos;
}

double scan_number(const std::string& name, const std::string& text) {
  const Maybe number = parse_number(text);
  if (!number) throw UsageError(format("the scan of {} needs numbers, and '{}' is not one", name, text));
  return *number;
}

std::vector<Candidate> combinations(const Candidate& pattern, const std::string& prepare,
                                    const std::vector<Parameter>& parameters) {
  std::vector<Candidate> all{pattern};
  for (const Parameter& parameter : parameters) {
    if (!mentions(pattern.command, parameter.name) && !mentions(prepare, parameter.name)) continue;
    if (all.size() * parameter.values.size() > kMostCandidates) refuse_size();
    for (const Candidate& partial : std::exchange(all, {})) {
      for (const std::string& value : parameter.values) {
        all.emplace_back(partial).parameters.emplace_back(parameter.name, value);
      }
    }
  }
  const std::string& name = pattern.name.empty() ? pattern.command : pattern.name;
  for (Candidate& candidate : all) {
    candidate.command = substituted(pattern.command, candidate);
    candidate.name = substituted(name, candidate);
    for (const auto& [parameter, value] : candidate.parameters) {
      if (!mentions(name, parameter)) candidate.name += format(" ({}={})", parameter, value);
    }
  }
  return all;
}

}  // namespace

Parameter parameter_list(const std::string& name, std::string_view values) {
  Parameter parameter{name};
  for (const std::string_view piece : split(values, ',')) {
    if (!parameter.values.empty() && parameter.values.back().ends_with('\\')) {
      parameter.values.back().back() = ',';
      parameter.values.back() += piece;
    } else {
      parameter.values.emplace_back(trim(piece));
    }
  }
  return parameter;
}

Parameter parameter_scan(const std::string& name, const std::string& least, const std::string& most,
                         const std::string& step) {
  const double first = scan_number(name, least);
  const double stride = scan_number(name, step);
  // The margin keeps the last value of a scan such as 0.1 to 0.3, which binary fractions fall short of.
  const double steps = std::floor((scan_number(name, most) - first) / stride + 1e-9);
  if (stride <= 0 || steps < 0)
    throw UsageError(format("the scan of {} needs MIN <= MAX and a step above 0", name));
  if (steps >= kMostCandidates) refuse_size();
  Parameter parameter{name};
  for (int i = 0; i <= steps; ++i) {
    const double value = first + i * stride;
    parameter.values.push_back(format("{:.15g}", std::abs(value) < 1e-9 * stride ? 0 : value));
  }
  return parameter;
}

std::string substituted(std::string_view text, const Candidate& candidate) {
  std::string result;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(candidate.parameters, [&](const auto& parameter) {
      return text.starts_with(placeholder(parameter.first));
    });
    const bool plain = found == candidate.parameters.end();
    result += plain ? text.substr(0, 1) : std::string_view(found->second);
    text.remove_prefix(plain ? 1 : placeholder(found->first).size());
  }
  return result;
}

std::vector<Candidate> expand(const std::vector<Candidate>& patterns, const std::string& prepare,
                              const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) {
    if (std::ranges::count(parameters, parameter.name, &Parameter::name) > 1) {
      throw UsageError(format("the parameter {} is given twice", parameter.name));
    }
    const auto uses = [&](const Candidate& pattern) { return mentions(pattern.command, parameter.name); };
    if (std::ranges::none_of(patterns, uses) && !mentions(prepare, parameter.name)) {
      throw UsageError(
          format("no command contains {}, so every run would be the same", placeholder(parameter.name)));
    }
  }
  std::vector<Candidate> all;
  for (const Candidate& pattern : patterns) {
    std::ranges::move(combinations(pattern, prepare, parameters), std::back_inserter(all));
    if (all.size() > kMostCandidates) refuse_size();
  }
  return all;
}

}  // namespace gpuscope
