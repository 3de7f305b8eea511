#include "views/html/comparison_html.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "util/text.h"
#include "views/comparison_text.h"
#include "views/html/assets.h"
#include "views/html/markup.h"
#include "views/json.h"

namespace gpuscope {
namespace {

using html::Markup;
using html::styled;
using html::tag;

constexpr TextStyle kStyle{.unicode = true};

auto knows(Measure measure) {
  return [measure](const CandidateFigures& figures) { return figures.measures[measure].mean.has_value(); };
}

Markup results(const Comparison& comparison, const std::string& id, std::initializer_list<Measure> wanted) {
  std::vector<Measure> measures;
  std::vector<html::Heading> headings{{"#"}, {"candidate", false}, {"runs"}};
  for (const Measure measure : wanted) {
    if (std::ranges::none_of(comparison.candidates, knows(measure))) continue;
    measures.push_back(measure);
    headings.push_back({std::string(label_of(measure))});
  }
  if (measures.empty()) return {};
  std::vector<Markup> rows;
  for (const CandidateFigures& figures : comparison.candidates) {
    const auto whole = [](size_t n) { return html::figure_cell(std::to_string(n), n); };
    Markup cells = whole(rows.size() + 1);
    cells += tag("td", figures.candidate.name, {{"class", "name"}, {"title", figures.candidate.command}});
    cells += whole(figures.exit_codes.size());
    for (const Measure measure : measures) {
      const Statistic& statistic = figures.measures[measure];
      const Markup change = styled("div", "change faint", change_text(measure, statistic, kStyle));
      cells += html::figure_cell(mean_text(measure, statistic, kStyle) + change, statistic.mean,
                                 statistic.unavailable);
    }
    rows.push_back(cells);
  }
  return html::sortable_table(id, headings, rows);
}

std::string plot_data(const Comparison& comparison) {
  // One plot cannot mix two kinds of energy.
  const Measure energy =
      std::ranges::all_of(comparison.candidates, knows(Measure::added)) ? Measure::added : Measure::total;
  Json candidates = Json::array();
  for (const CandidateFigures& figures : comparison.candidates) {
    Json& entry = candidates.emplace_back(
        Json{{"name", printable(figures.candidate.name)}, {"parameters", figures.candidate.parameters}});
    for (const auto& [key, measure] : {std::pair("time", Measure::time), std::pair("energy", energy)}) {
      const Statistic& statistic = figures.measures[measure];
      Json runs = Json::array();
      for (const Maybe& run : statistic.runs) runs.push_back(as_json(run));
      entry[key] = {{"mean", as_json(statistic.mean)},
                    {"error", as_json(statistic.error)},
                    {"runs", std::move(runs)},
                    {"text", mean_text(measure, statistic, kStyle)}};
    }
  }
  return json_text({{"energy_label", label_of(energy)}, {"candidates", std::move(candidates)}}, true);
}

}  // namespace

std::string comparison_html(const Comparison& comparison) {
  const std::string title = format("{} candidates compared", comparison.candidates.size());
  std::vector<std::string> findings;
  for (const Finding& finding : comparison.findings) findings.push_back(finding.text);
  const Markup body =
      tag("h1", title) + styled("p", "faint", join(comparison.devices, ", ")) +
      html::section("Findings", html::bullets(findings)) + tag("div", {}, {{"id", "plots"}}) +
      html::section("Time and energy",
                    results(comparison, "candidates",
                            {Measure::time, Measure::power, Measure::added, Measure::work, Measure::total})) +
      html::section("Activity",
                    results(comparison, "activity", {Measure::busy, Measure::tensor, Measure::cuda_cores})) +
      styled("footer", "faint",
             "Changes are against candidate 1. Each ± is the half-width of a 95% interval.");
  return html::page(title, body, plot_data(comparison), {html::kCompareScript});
}

}  // namespace gpuscope
