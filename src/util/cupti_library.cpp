#include "util/cupti_library.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string_view>

namespace gpuscope {
namespace {

using Paths = std::vector<std::string>;

void add_once(Paths& paths, const std::string& path) {
  if (std::ranges::find(paths, path) == paths.end()) paths.push_back(path);
}

Paths loaded_libraries() {
  Paths paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* list) {
        static_cast<Paths*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

/// The absolute folders in a colon-separated variable.
Paths folders_in(const char* variable) {
  Paths folders;
  const char* value = getenv(variable);
  for (std::string_view rest = value != nullptr ? value : ""; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (folder.starts_with('/')) folders.emplace_back(folder);
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
  }
  return folders;
}

bool only_root_can_replace(std::string path) {
  for (; !path.empty(); path.erase(path.rfind('/'))) {
    struct stat file {};
    if (stat(path.c_str(), &file) != 0 || file.st_uid != 0) return false;
    const bool shared = (file.st_mode & S_IWOTH) != 0 || ((file.st_mode & S_IWGRP) != 0 && file.st_gid != 0);
    const bool sticky = S_ISDIR(file.st_mode) && (file.st_mode & S_ISVTX) != 0;
    if (shared && !sticky) return false;
  }
  return true;
}

Paths search_patterns() {
  if (const char* chosen = getenv("GPUSCOPE_CUPTI")) return {chosen};
  const std::string name = "/libcupti.so.1[2-9]";
  const std::string in_wheel = "/nvidia/*/lib" + name;
  Paths patterns;
  // The loader serves later requests for the same name with our copy, so the program's own comes first.
  for (const std::string& library : loaded_libraries()) {
    constexpr std::string_view kPackages = "-packages";
    if (const size_t at = library.find(std::string(kPackages) + '/'); at != std::string::npos) {
      add_once(patterns, library.substr(0, at + kPackages.size()) + in_wheel);
    }
  }
  for (const std::string& folder : folders_in("LD_LIBRARY_PATH")) patterns.push_back(folder + name);
  Paths toolkits = folders_in("CUDA_HOME");
  for (const std::string& folder : folders_in("CONDA_PREFIX")) toolkits.push_back(folder);
  toolkits.insert(toolkits.end(), {"/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*"});
  for (const std::string& root : toolkits) {
    for (const char* folder : {"/lib64", "/lib", "/extras/CUPTI/lib64"}) {
      patterns.push_back(std::string(root).append(folder).append(name));
    }
  }
  patterns.push_back("/usr/lib/*-linux-gnu" + name);
  for (std::string folder : folders_in("PATH")) {
    patterns.push_back(folder.append("/../lib/python3*/*-packages").append(in_wheel));
  }
  for (const std::string& home : folders_in("HOME")) {
    patterns.push_back(std::string(home).append("/.local/lib/python3*/site-packages").append(in_wheel));
  }
  return patterns;
}

}  // namespace

std::vector<std::string> cupti_candidates() {
  Paths candidates;
  for (const std::string& pattern : search_patterns()) {
    glob_t found{};
    glob(pattern.c_str(), 0, nullptr, &found);
    for (size_t i = found.gl_pathc; i-- > 0;) {  // Newest first.
      char path[PATH_MAX];
      if (realpath(found.gl_pathv[i], path) == nullptr) continue;
      if (geteuid() != 0 || only_root_can_replace(path)) add_once(candidates, path);
    }
    globfree(&found);
  }
  return candidates;
}

void* open_cupti(const std::function<bool(void* library)>& suits) {
  for (const std::string& path : loaded_libraries()) {
    if (path.find("/libcupti", path.rfind('/')) == std::string::npos) continue;
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    return library != nullptr && suits(library) ? library : nullptr;  // Two copies would fight.
  }
  for (const std::string& path : cupti_candidates()) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) continue;
    if (suits(library)) return library;
    dlclose(library);
  }
  return nullptr;
}

}  // namespace gpuscope
