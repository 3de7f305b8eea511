#pragma once

#include <string>
#include <vector>

namespace gpuscope {

class Command;

/// Gives a command its arguments. Returns the text to print instead of running it, if help was asked for.
/// Throws UsageError.
std::string parse_arguments(Command& command, std::vector<std::string> arguments);

}  // namespace gpuscope
