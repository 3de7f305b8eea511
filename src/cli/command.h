#pragma once

// Commands declare their options here, apart from the parser, which also lets help, completions and the
// man page come from one text.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "samples/catalogue.h"
#include "util/clock.h"

namespace gpuscope {

struct Option {
  std::string names;  ///< "-o,--output"; without dashes, a positional argument.
  std::string value;  ///< What help calls its value: "FILE". Empty for a flag.
  std::string help;
  std::function<void(const std::string&)> take;  ///< Called for each value. Throws UsageError.
  std::vector<std::string> choices;
  int values = 1;  ///< How many follow each use.
  bool repeats = false;
  bool required = false;
};

/// Each call returns the option, so that `required` and the like can be set.
class Options {
 public:
  Option& flag(std::string names, bool& target, std::string help, bool value = true);
  Option& text(std::string names, std::string value, std::string& target, std::string help);
  Option& texts(std::string names, std::string value, std::vector<std::string>& target, std::string help);
  Option& choice(std::string names, std::vector<std::string> choices, std::string& target, std::string help);
  Option& number(std::string names, std::string value, Maybe& target, double least, double most,
                 std::string help);
  Option& integer(std::string names, std::string value, int& target, int least, int most, std::string help);
  /// Seconds, or a number with us, ms, s, m or h. `least` may be negative.
  Option& duration(std::string names, std::optional<Nanos>& target, Nanos least, std::string help);
  Option& add(Option option) { return options_.emplace_back(std::move(option)); }
  /// Everything from the first word that is no option, or from "--", goes to `target` untouched.
  void rest(std::vector<std::string>& target) { rest_ = &target; }

  const std::vector<Option>& all() const { return options_; }
  std::vector<std::string>* rest() const { return rest_; }

 private:
  std::vector<Option> options_;
  std::vector<std::string>* rest_ = nullptr;
};

struct CommandInfo {
  std::string name;
  int rank = 0;  ///< Its place in the help; a negative one hides it.
  std::string summary;
  std::vector<std::string> examples;
  int failure_status = 1;
  int usage_status = 2;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual CommandInfo info() const = 0;
  virtual void declare(Options& options) = 0;
  /// Returns the exit status. Throws Error or UsageError.
  virtual int run() = 0;
};

/// Every command, by rank.
std::vector<std::unique_ptr<Command>> all_commands();

}  // namespace gpuscope
