#include <nlohmann/json.hpp>

#include "util/text.h"
#include "views/comparison_text.h"
#include "views/json.h"
#include "views/rows.h"

namespace gpuscope {
namespace {

constexpr int kSchema = 1;

Json change_json(const Change& change) {
  return {{"difference", change.difference},
          {"difference_error", as_json(change.difference_error)},
          {"relative", as_json(change.relative)},
          {"relative_error", as_json(change.relative_error)},
          {"direction", name_of(change.direction)}};
}

Json statistic_json(const Statistic& statistic) {
  Json runs = Json::array();
  for (const Maybe& run : statistic.runs) runs.push_back(as_json(run));
  const auto text = [](const std::string& value) { return value.empty() ? Json() : Json(value); };
  return {{"mean", as_json(statistic.mean)},
          {"error", as_json(statistic.error)},
          {"deviation", as_json(statistic.deviation)},
          {"min", as_json(statistic.least)},
          {"max", as_json(statistic.most)},
          {"runs", runs},
          {"change", statistic.change ? change_json(*statistic.change) : Json()},
          {"bound", text(statistic.bound)},
          {"unavailable", text(statistic.unavailable)}};
}

Json candidate_json(const CandidateFigures& figures) {
  Json json{{"name", figures.candidate.name},
            {"command", figures.candidate.command},
            {"parameters", Json::object()},
            {"exit_codes", Json::array()}};
  for (const auto& [name, value] : figures.candidate.parameters) json["parameters"][name] = value;
  for (const std::optional<int>& code : figures.exit_codes)
    json["exit_codes"].push_back(code ? Json(*code) : Json());
  for (const Measure measure : every<Measure>())
    json[name_of(measure)] = statistic_json(figures.measures[measure]);
  return json;
}

std::string number_cell(Maybe value) { return value ? format("{:.7g}", *value) : ""; }

/// The names of all parameters, in the order that they first appear.
std::vector<std::string> parameter_names(const Comparison& comparison) {
  std::vector<std::string> all;
  for (const CandidateFigures& figures : comparison.candidates) {
    for (const auto& [name, value] : figures.candidate.parameters) {
      if (std::ranges::find(all, name) == all.end()) all.push_back(name);
    }
  }
  return all;
}

std::string parameter_cell(const Candidate& candidate, const std::string& wanted) {
  for (const auto& [name, value] : candidate.parameters) {
    if (name == wanted) return parse_number(value) ? value : csv_cell(value);
  }
  return "";
}

/// Text that Markdown shows as it is, inside a table too.
std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~#$!").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::string comparison_json(const Comparison& comparison) {
  Json json{{"schema", kSchema},
            {"devices", comparison.devices},
            {"candidates", Json::array()},
            {"findings", Json::array()}};
  for (const CandidateFigures& figures : comparison.candidates)
    json["candidates"].push_back(candidate_json(figures));
  for (const Finding& finding : comparison.findings) {
    json["findings"].push_back({{"id", finding.id}, {"text", finding.text}});
  }
  return json_text(json);
}

std::string comparison_csv(const Comparison& comparison) {
  const std::vector<std::string> parameters = parameter_names(comparison);
  std::string text = "name,command,runs";
  for (const std::string& name : parameters) text += ',' + csv_cell("parameter_" + name);
  for (const Measure measure : every<Measure>()) {
    text += format(",{0},{0}_error,{0}_difference,{0}_difference_error,{0}_direction", name_of(measure));
  }
  for (const CandidateFigures& figures : comparison.candidates) {
    text += format("\n{},{},{}", csv_cell(figures.candidate.name), csv_cell(figures.candidate.command),
                   figures.exit_codes.size());
    for (const std::string& name : parameters) text += ',' + parameter_cell(figures.candidate, name);
    for (const Statistic& statistic : figures.measures.values) {
      const std::optional<Change>& change = statistic.change;
      text += format(",{},{},", number_cell(statistic.mean), number_cell(statistic.error));
      text += change ? format("{},{},{}", number_cell(change->difference),
                              number_cell(change->difference_error), name_of(change->direction))
                     : ",,";
    }
  }
  return text + '\n';
}

std::string comparison_markdown(const Comparison& comparison) {
  const TextStyle style{.unicode = true};
  std::string text = "| command | runs |";
  std::string rule = "|:---|---:|";
  for (const Measure measure : every<Measure>()) {
    text += format(" {} |", label_of(measure));
    rule += "---:|";
  }
  text += format("\n{}\n", rule);
  for (const CandidateFigures& figures : comparison.candidates) {
    text += format("| {} | {} |", markdown_text(figures.candidate.name), figures.exit_codes.size());
    for (const Measure measure : every<Measure>()) {
      const std::string change = change_text(measure, figures.measures[measure], style);
      text += format(" {}{} |", mean_text(measure, figures.measures[measure], style),
                     change.empty() ? "" : format(" ({})", change));
    }
    text += '\n';
  }
  for (const std::string& note : comparison_notes(comparison)) text += format("\n{}\n", markdown_text(note));
  return text;
}

}  // namespace gpuscope
