#include <algorithm>

#include "cli/command.h"

namespace gpuscope {

// CMake lists the files named *_command.cpp.
#define COMMAND(make) std::unique_ptr<Command> make();
#include "command_list.inc"
#undef COMMAND

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
#define COMMAND(make) commands.push_back(make());
#include "command_list.inc"
#undef COMMAND
  std::ranges::sort(commands, {}, [](const auto& command) { return command->info().rank; });
  return commands;
}

}  // namespace gpuscope
