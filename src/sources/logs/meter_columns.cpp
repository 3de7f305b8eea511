#include "sources/logs/meter_columns.h"

#include <map>

#include "sources/logs/cells.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Letters only, in lower case, with the micro sign as a "u". A capital after a whole word starts another.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (size_t i = 0; i < text.size(); ++i) {
    const bool micro = text.substr(i, 2) == "\xc2\xb5" || text.substr(i, 2) == "\xce\xbc";
    const char letter = micro ? 'u' : text[i] | 0x20;
    const bool is_letter = letter >= 'a' && letter <= 'z';
    const bool capital = is_letter && !micro && letter != text[i];
    if (!is_letter || (capital && words.back().size() > 2 && text[i - 1] >= 'a')) words.emplace_back();
    if (is_letter) words.back() += letter;
    if (micro) ++i;
  }
  std::erase(words, "");
  return words;
}

Heading unit_of(std::string_view word) {
  using enum Measure;
  static const std::map<std::string_view, Heading> kUnits{{"w", {power, 1}},
                                                          {"watt", {power, 1}},
                                                          {"kw", {power, 1e3}},
                                                          {"mw", {power, 1e-3}},
                                                          {"milliwatt", {power, 1e-3}},
                                                          {"uw", {power, 1e-6}},
                                                          {"microwatt", {power, 1e-6}},
                                                          {"a", {current, 1}},
                                                          {"amp", {current, 1}},
                                                          {"ampere", {current, 1}},
                                                          {"ma", {current, 1e-3}},
                                                          {"milliamp", {current, 1e-3}},
                                                          {"ua", {current, 1e-6}},
                                                          {"v", {voltage, 1}},
                                                          {"volt", {voltage, 1}},
                                                          {"mv", {voltage, 1e-3}},
                                                          {"millivolt", {voltage, 1e-3}},
                                                          {"uv", {voltage, 1e-6}},
                                                          {"s", {time, 1}},
                                                          {"sec", {time, 1}},
                                                          {"second", {time, 1}},
                                                          {"ms", {time, 1e-3}},
                                                          {"msec", {time, 1e-3}},
                                                          {"milli", {time, 1e-3}},
                                                          {"millisecond", {time, 1e-3}},
                                                          {"us", {time, 1e-6}},
                                                          {"micro", {time, 1e-6}},
                                                          {"microsecond", {time, 1e-6}},
                                                          {"ns", {time, 1e-9}},
                                                          {"min", {time, 60}},
                                                          {"minute", {time, 60}},
                                                          {"h", {time, 3600}},
                                                          {"hour", {time, 3600}}};
  if (word.size() > 3 && word.ends_with('s')) word.remove_suffix(1);
  const auto found = kUnits.find(word);
  return found != kUnits.end() ? found->second : Heading{};
}

bool among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

Measure measure_of(std::string_view word) {
  if (among(word, {"power", "pwr", "wattage"})) return Measure::power;
  if (among(word, {"current", "curr", "amperage"})) return Measure::current;
  if (among(word, {"voltage", "vbus"})) return Measure::voltage;
  if (among(word, {"time", "timestamp", "datetime", "elapsed", "epoch", "t", "ts"})) return Measure::time;
  return word == "date" ? Measure::date : Measure::other;
}

}  // namespace

Heading read_unit(std::string_view unit) {
  const std::vector<std::string> words = words_of(unit);
  return words.size() == 1 ? unit_of(words[0]) : Heading{};
}

Heading read_heading(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  Heading heading;
  Heading unit;
  for (const std::string& word : words) {
    if (among(word, {"pf", "factor"})) return {Measure::power_factor, 1};
    const bool derived =
        among(word, {"min",      "max", "minimum", "maximum", "peak",   "limit", "set",      "apparent",
                     "reactive", "va",  "var",     "shunt",   "energy", "wh",    "kwh",      "mwh",
                     "mah",      "ah",  "j",       "dbm",     "dt",     "delta", "interval", "rate"});
    if (derived && (word != "min" || heading.measure != Measure::time)) return {};
    // "Current power" is a power, and "date time" a time.
    const Measure named = measure_of(word);
    if (named != Measure::other && heading.measure != Measure::power && named != Measure::date)
      heading.measure = named;
    if (named == Measure::date && heading.measure == Measure::other) heading.measure = named;
    heading.total |= word == "total";
    // A single letter is only a unit at the end.
    const Heading found = unit_of(word);
    if (found.scale && (word.size() > 1 || &word == &words.back())) unit = found;
  }
  const bool present_power = heading.measure == Measure::current && unit.measure == Measure::power;
  if (heading.measure == Measure::other || present_power) heading.measure = unit.measure;
  if (heading.measure == unit.measure) heading.scale = unit.scale;
  return heading;
}

}  // namespace gpuscope
