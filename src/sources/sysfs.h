#pragma once

#include <string>
#include <vector>

#include "samples/catalogue.h"

namespace gpuscope {

/// A file's text without its line end; empty if it cannot be read.
std::string read_word(const std::string& path);
/// The number that a file starts with, times `scale`. Empty if the read fails, as it does while a block is
/// powered off.
Maybe read_value(const std::string& path, double scale = 1);

bool path_exists(const std::string& path);
/// Whether a file, or a folder on the way to it, is closed to this user.
bool is_forbidden(const std::string& path);
/// The paths of a folder's entries whose names start with `prefix`.
std::vector<std::string> entries_of(const std::string& folder, std::string_view prefix = "");

}  // namespace gpuscope
