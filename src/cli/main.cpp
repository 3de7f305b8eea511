#include <fcntl.h>

#include <algorithm>
#include <cstdio>

#include "cli/command.h"
#include "cli/parser.h"
#include "session/version.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

using Commands = std::vector<std::unique_ptr<Command>>;

int print(const std::string& text) { return write_all(STDOUT_FILENO, text) ? 0 : 1; }

std::string overview(const Commands& commands) {
  std::string text = "gpuscope: `time` for the GPU\n\nUsage: gpuscope COMMAND [OPTIONS]\n\n";
  for (const auto& command : commands) {
    const CommandInfo info = command->info();
    if (info.rank >= 0) text += format("  {:<11}{}\n", info.name, info.summary);
  }
  return text +
         "\nExamples:\n"
         "  gpuscope run -- python train.py\n"
         "  gpuscope watch --interval 1s\n"
         "\n`gpuscope COMMAND --help` gives its options. With no command, gpuscope is `top` on a terminal "
         "and\n"
         "`status` in a pipe.\n";
}

int execute(Command& command, std::vector<std::string> arguments) {
  const CommandInfo info = command.info();
  try {
    const std::string help = parse_arguments(command, std::move(arguments));
    return help.empty() ? command.run() : print(help);
  } catch (const UsageError& error) {
    warn(format("{}; see `gpuscope {} --help`", error.what(), info.name));
    return info.usage_status;
  } catch (const std::exception& error) {
    warn(error.what());
    return info.failure_status;
  }
}

int dispatch(std::vector<std::string> arguments) {
  const Commands commands = all_commands();
  if (arguments.empty())
    arguments = {isatty(STDOUT_FILENO) != 0 && isatty(STDIN_FILENO) != 0 ? "top" : "status"};
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  const std::string name = arguments[0];
  if (name == "--version" || name == "-V") return print(format("gpuscope {}\n", version()));
  if (name == "--help" || name == "-h" || name == "help") return print(overview(commands));
  const auto found =
      std::ranges::find(commands, name, [](const auto& command) { return command->info().name; });
  if (found != commands.end()) return execute(**found, {arguments.begin() + 1, arguments.end()});
  const std::string hint = name.starts_with('-')
                               ? ""
                               : format("; to measure it, use `gpuscope run -- {}`", shell_quoted(arguments));
  warn(format("'{}' is not a gpuscope command (see `gpuscope --help`){}", name, hint));
  return 2;
}

/// If a standard stream is closed, the next file opened would take its place and receive our messages.
void reserve_standard_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

}  // namespace
}  // namespace gpuscope

int main(int argc, char** argv) {
  gpuscope::reserve_standard_streams();
  const int status = gpuscope::dispatch({argv + 1, argv + argc});
  fflush(nullptr);
#ifndef __SANITIZE_ADDRESS__
  _exit(status);  // The driver's exit handlers would wait for any thread that is stuck in it.
#endif
  return status;
}
