#include "sources/procfs/library_search.h"

#include <glob.h>

#include "samples/gpu_files.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr int kMostLinks = 16;
// The loader's last resort. Whatever is in the multiarch folders is in its cache too.
constexpr std::array kDefaultFolders{"/lib64", "/usr/lib64", "/lib", "/usr/lib"};

}  // namespace

LibrarySearch::LibrarySearch(std::string root, const std::set<std::string>& library_paths)
    : root_(std::move(root)), cache_(read_file(root_ + "/etc/ld.so.cache").value_or("")) {
  for (const std::string& path : library_paths) {
    for (const std::string_view folder : split(path, ':')) {
      if (!folder.empty()) folders_.emplace_back(folder);
    }
  }
}

// In every format of the cache, paths are plain strings that end in a NUL.
std::vector<std::string> LibrarySearch::cached(const std::string& start) const {
  std::vector<std::string> paths;
  const std::string wanted = "/" + start;
  for (size_t at = cache_.find(wanted); at != std::string::npos; at = cache_.find(wanted, at + 1)) {
    const std::string path = cache_.c_str() + cache_.rfind('\0', at) + 1;
    const bool other_word_size =
        path.find("i386") != std::string::npos || path.find("/lib32/") != std::string::npos;
    if (!other_word_size) paths.push_back(path);
  }
  return paths;
}

// By hand, since an absolute link in a container must stay under its root.
std::string LibrarySearch::follow_links(std::string path) const {
  for (int links = 0; links < kMostLinks; ++links) {
    const std::string target = read_link(outside(path));
    if (target.empty()) break;
    path = target.starts_with('/') ? target : format("{}/{}", folder_of(path), target);
  }
  return access(outside(path).c_str(), F_OK) == 0 ? path : "";
}

std::string LibrarySearch::find(const std::string& name, const std::vector<std::string>& own_folders) const {
  if (name.starts_with('/')) return follow_links(name);
  std::vector<std::string> candidates;
  for (const auto* folders : {&folders_, &own_folders}) {
    for (const std::string& folder : *folders) candidates.push_back(format("{}/{}", folder, name));
  }
  for (const std::string& path : cached(name + '\0')) candidates.push_back(path);
  for (const char* folder : kDefaultFolders) candidates.push_back(format("{}/{}", folder, name));
  for (const std::string& candidate : candidates) {
    if (std::string path = follow_links(candidate); !path.empty()) return path;
  }
  return "";
}

std::vector<std::string> LibrarySearch::relatives(const std::string& name, const std::string& needer) const {
  const std::string versions = format("{}.so.", library_family(name));
  std::vector<std::string> folders{glob_escaped(folder_of(needer)), "/usr/local/cuda*/lib64"};
  for (const std::string& folder : folders_) folders.push_back(glob_escaped(folder));
  if (const size_t end = needer.rfind("-packages/"); end != std::string::npos) {
    folders.push_back(glob_escaped(needer.substr(0, end)) + "-packages/{nvidia/*,torch}/lib");
  }
  std::vector<std::string> paths = cached(versions);
  for (const std::string& folder : folders) {
    for (std::string& path : matches(format("{}/{}*", folder, glob_escaped(versions))))
      paths.push_back(std::move(path));
  }
  return paths;
}

std::vector<std::string> LibrarySearch::matches(const std::string& pattern) const {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob((glob_escaped(root_) + pattern).c_str(), GLOB_BRACE, nullptr, &found) == 0) {
    for (size_t i = 0; i < found.gl_pathc; ++i) paths.emplace_back(found.gl_pathv[i] + root_.size());
  }
  globfree(&found);
  return paths;
}

std::vector<std::string> expand_search_path(const std::string& search_path, const std::string& path) {
  std::vector<std::string> folders;
  for (std::string_view folder : split(search_path, ':')) {
    std::string_view origin;
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(token)) origin = folder_of(path), folder.remove_prefix(token.size());
    }
    if (!origin.empty() || !folder.empty()) folders.push_back(format("{}{}", origin, folder));
  }
  return folders;
}

std::string glob_escaped(std::string_view path) {
  std::string pattern;
  for (const char letter : path) {
    if (std::string_view("*?[{},\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace gpuscope
