#include "cli/parser.h"

#include <CLI/CLI.hpp>

#include "cli/command.h"
#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kHelpColumn = 30;

void declare(const Option& option, CLI::App& app) {
  if (option.value.empty()) {
    app.add_flag_callback(
        option.names, [&option] { option.take(""); }, option.help);
    return;
  }
  const auto take_all = [&option](const CLI::results_t& values) {
    for (const std::string& value : values) option.take(value);
    return true;
  };
  CLI::Option* added = app.add_option(option.names, take_all, option.help);
  added->option_text(option.names == option.value ? " " : option.value)
      ->required(option.required)
      ->type_size(option.values);
  if (option.repeats) added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (option.repeats && !option.names.starts_with('-')) added->expected(1, -1)->allow_extra_args();
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
}

/// Where the measured command starts. Found here, since its words must never be read as options.
size_t start_of_rest(const Options& options, const std::vector<std::string>& arguments) {
  size_t at = 0;
  for (; at < arguments.size() && arguments[at].starts_with('-') && arguments[at] != "--"; ++at) {
    for (const Option& option : options.all()) {
      const std::vector<std::string_view> names = split(option.names, ',');
      if (option.value.empty() || std::ranges::find(names, arguments[at]) == names.end()) continue;
      at += option.values;
      break;
    }
  }
  return std::min(at, arguments.size());
}

}  // namespace

std::string parse_arguments(Command& command, std::vector<std::string> arguments) {
  const CommandInfo info = command.info();
  Options options;
  command.declare(options);
  CLI::App app(info.summary, "gpuscope " + info.name);
  app.get_formatter()->column_width(kHelpColumn);
  if (!info.examples.empty()) app.footer("Examples:\n  " + join(info.examples, "\n  "));
  for (const Option& option : options.all()) declare(option, app);
  if (std::vector<std::string>* rest = options.rest()) {
    app.get_formatter()->label("OPTIONS", "OPTIONS] -- COMMAND [ARGUMENTS");
    const auto start = arguments.begin() + start_of_rest(options, arguments);
    rest->assign(start != arguments.end() && *start == "--" ? start + 1 : start, arguments.end());
    arguments.erase(start, arguments.end());
  }
  try {
    std::ranges::reverse(arguments);  // As CLI11 takes them.
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return "";
}

}  // namespace gpuscope
