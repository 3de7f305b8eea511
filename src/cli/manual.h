#pragma once

// The man page and the shells' completions, made from the commands' own declarations.

#include "cli/command.h"

namespace gpuscope {

struct CommandManual {
  CommandInfo info;
  std::vector<Option> options;  ///< Their `take` must not be called.
  bool takes_command = false;
};

using Manual = std::vector<CommandManual>;

std::string man_page(const Manual& manual);
std::string bash_completion(const Manual& manual);
std::string zsh_completion(const Manual& manual);
std::string fish_completion(const Manual& manual);

}  // namespace gpuscope
