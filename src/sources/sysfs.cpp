#include "sources/sysfs.h"

#include <cerrno>

#include "util/files.h"
#include "util/text.h"

namespace gpuscope {

std::string read_word(const std::string& path) {
  return path.empty() ? "" : std::string(trim(read_file(path).value_or("")));
}

Maybe read_value(const std::string& path, double scale) {
  const std::string text = read_word(path);
  const Maybe value = parse_number(std::string_view(text).substr(0, text.find_first_of(" \t\n")));
  return value ? Maybe(*value * scale) : std::nullopt;
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_forbidden(const std::string& path) { return access(path.c_str(), R_OK) != 0 && errno == EACCES; }

std::vector<std::string> entries_of(const std::string& folder, std::string_view prefix) {
  std::vector<std::string> paths;
  for (const std::string& name : list_folder(folder)) {
    if (name.starts_with(prefix)) paths.push_back(format("{}/{}", folder, name));
  }
  return paths;
}

}  // namespace gpuscope
