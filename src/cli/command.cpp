#include "cli/command.h"

#include <cmath>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr double kLongest_s = 366 * 86400;

/// "--output" for "-o,--output".
std::string long_name(const std::string& names) { return names.substr(names.rfind(',') + 1); }

double number_in(const std::string& names, const std::string& text, double least, double most) {
  const Maybe number = parse_number(text);
  if (number && *number >= least && *number <= most) return *number;
  throw UsageError(
      format("{} takes a number from {:g} to {:g}, not '{}'", long_name(names), least, most, text));
}

Maybe seconds_in(std::string_view text) {
  for (const auto& [unit, seconds] : {std::pair<std::string_view, double>{"us", 1e-6},
                                      {"ms", 1e-3},
                                      {"s", 1},
                                      {"min", 60},
                                      {"m", 60},
                                      {"h", 3600},
                                      {"", 1}}) {
    if (!text.ends_with(unit)) continue;
    const Maybe number = parse_number(trim(text.substr(0, text.size() - unit.size())));
    return number ? Maybe(*number * seconds) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Option& Options::flag(std::string names, bool& target, std::string help, bool value) {
  return add(
      {std::move(names), "", std::move(help), [&target, value](const std::string&) { target = value; }});
}

Option& Options::text(std::string names, std::string value, std::string& target, std::string help) {
  const auto take = [&target, names](const std::string& text) {
    if (text.empty()) throw UsageError(format("{} cannot be empty", long_name(names)));
    target = text;
  };
  return add({std::move(names), std::move(value), std::move(help), take});
}

Option& Options::texts(std::string names, std::string value, std::vector<std::string>& target,
                       std::string help) {
  const auto take = [&target](const std::string& text) { target.push_back(text); };
  return add({.names = std::move(names),
              .value = std::move(value),
              .help = std::move(help),
              .take = take,
              .repeats = true});
}

Option& Options::choice(std::string names, std::vector<std::string> choices, std::string& target,
                        std::string help) {
  Option& option = text(std::move(names), join(choices, "|"), target, std::move(help));
  option.choices = std::move(choices);
  return option;
}

Option& Options::number(std::string names, std::string value, Maybe& target, double least, double most,
                        std::string help) {
  const auto take = [=, &target](const std::string& text) { target = number_in(names, text, least, most); };
  return add({std::move(names), std::move(value), std::move(help), take});
}

Option& Options::integer(std::string names, std::string value, int& target, int least, int most,
                         std::string help) {
  const auto take = [=, &target](const std::string& text) {
    const double number = number_in(names, text, least, most);
    if (number != std::floor(number))
      throw UsageError(format("{} takes a whole number, not '{}'", long_name(names), text));
    target = static_cast<int>(number);
  };
  return add({std::move(names), std::move(value), std::move(help), take});
}

Option& Options::duration(std::string names, std::optional<Nanos>& target, Nanos least, std::string help) {
  const auto take = [=, &target](const std::string& text) {
    const Maybe seconds = seconds_in(text);
    if (!seconds || std::abs(*seconds) > kLongest_s) {
      throw UsageError(format("{} takes a time of up to a year, such as 2.5, 200ms or 10m, not '{}'",
                              long_name(names), text));
    }
    target = std::llround(*seconds * kSecond);
    if (*target < least)
      throw UsageError(format("{} must be at least {:g} s", long_name(names), to_seconds(least)));
  };
  return add({std::move(names), "TIME", std::move(help), take});
}

}  // namespace gpuscope
