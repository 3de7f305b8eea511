#include "session/level_store.h"

#include <sys/stat.h>

#include <algorithm>

#include "util/output.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// A file has a line for each level: kind, watts, error, temperature and source, between tabs.
constexpr size_t kColumns = 5;

Result<std::string> store_path(const Device& device) {
  const char* state = getenv("XDG_STATE_HOME");
  const char* home = getenv("HOME");
  const bool has_state = state != nullptr && *state == '/';
  if (!has_state && (home == nullptr || *home != '/'))
    return failure("neither XDG_STATE_HOME nor HOME is set");
  if (device.uuid.empty()) return failure(format("{} has no lasting identity", device.name));
  std::string name = device.setup.empty() ? device.uuid : format("{}-{}", device.uuid, device.setup);
  std::ranges::replace_if(
      name, [](unsigned char c) { return isalnum(c) == 0; }, '-');
  return format("{}/gpuscope/{}.tsv", has_state ? state : format("{}/.local/state", home), name);
}

/// Makes the folders that lead to a file. Under sudo, HOME can be another user's, whom root's files there
/// would lock out.
Result<void> make_folders(const std::string& path) {
  struct stat deepest {};
  for (size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    const std::string folder = path.substr(0, slash);
    if (stat(folder.c_str(), &deepest) == 0) continue;
    if (geteuid() == 0 && deepest.st_uid != 0) break;
    if (mkdir(folder.c_str(), 0700) != 0) return failure(format("cannot make {}: {}", folder, errno_text()));
  }
  if (geteuid() == 0 && deepest.st_uid != 0) return failure(format("{} is in another user's folder", path));
  return {};
}

}  // namespace

std::vector<StoredLevel> recall_levels(const Device& device) {
  std::vector<StoredLevel> levels;
  const std::string text = store_path(device).and_then(read_file).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> cells = split(line, '\t');
    if (cells.size() != kColumns) continue;
    const std::optional<LevelKind> kind = from_name<LevelKind>(cells[0]);
    const Maybe watts = parse_number(cells[1]), error = parse_number(cells[2]);
    if (kind && watts > 0 && error >= 0) {
      levels.push_back({device.id, *kind, *watts, *error, parse_number(cells[3]), std::string(cells[4])});
    }
  }
  return levels;
}

Result<std::string> remember_levels(const DeviceSummary& device, const std::string& source) {
  std::vector<StoredLevel> levels = recall_levels(device.device);
  bool changed = false;
  for (const LevelKind kind : every<LevelKind>()) {
    const std::optional<Level>& level = device.levels[kind];
    if (!level || !level->observed) continue;
    std::erase_if(levels, [&](const StoredLevel& stored) { return stored.kind == kind; });
    levels.push_back(level->stored(device.device.id, kind, source));
    changed = true;
  }
  Result<std::string> path = store_path(device.device);
  if (!path || !changed) return path;
  if (const Result<void> made = make_folders(*path); !made) return failure(made.error());
  try {
    Output file(*path);
    for (const StoredLevel& level : levels) {
      file.write(format("{}\t{:.3f}\t{:.3f}\t{}\t{}\n", name_of(level.kind), level.watts, level.error_w,
                        level.temperature_c ? format("{:.1f}", *level.temperature_c) : "", level.source));
    }
    file.commit();
  } catch (const Error& error) {
    return failure(error.what());
  }
  return path;
}

}  // namespace gpuscope
