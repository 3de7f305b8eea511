#include "sources/procfs/program_files.h"

#include <sys/stat.h>

#include <cctype>
#include <climits>

#include "samples/gpu_files.h"
#include "sources/procfs/elf_file.h"
#include "sources/procfs/library_search.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kMostFilesFollowed = 200;
constexpr size_t kMostWordsExamined = 16;
constexpr off_t kLargestSearched = 4 << 20;
constexpr off_t kMostBytesSearched = 16 << 20;

/// The versioned CUDA library names in a file's bytes, such as "libcudnn.so.9".
std::set<std::string> cuda_names_in(std::string_view bytes) {
  std::set<std::string> names;
  for (size_t at = bytes.find(".so."); at != std::string_view::npos; at = bytes.find(".so.", at + 1)) {
    size_t start = at, end = at + 4;
    while (start > 0 && std::isalnum(static_cast<unsigned char>(bytes[start - 1])) != 0) --start;
    while (end < bytes.size() && std::isdigit(static_cast<unsigned char>(bytes[end])) != 0) ++end;
    if (end > at + 4 && is_one_of(bytes.substr(start, at - start), kCudaLibraries)) {
      names.emplace(bytes.substr(start, end - start));
    }
  }
  return names;
}

bool names_driver(std::string_view bytes) { return bytes.find("libcuda.so") != std::string_view::npos; }

/// The number that a setting in TensorFlow's build record starts with: "9" for ('cudnn_version', '9.3').
std::string build_number(const std::string& record, const std::string& setting) {
  const size_t at = record.find(format("'{}', '", setting));
  if (at == std::string::npos) return "";
  const size_t start = at + setting.size() + 5;
  return record.substr(start, record.find_first_not_of("0123456789", start) - start);
}

/// Distributions' and pip's libraries name many optional ones, and the frameworks among them are known.
bool is_packaged(std::string_view path) {
  return path.starts_with("/usr/lib") || path.starts_with("/lib") || path.starts_with("/usr/bin/") ||
         path.find("-packages/") != std::string_view::npos;
}

/// The full path of the regular file that a word of a command names; empty if it names none.
std::string file_named(const std::string& word, bool is_program) {
  std::vector<std::string> candidates{word};
  if (const char* path = std::getenv("PATH");
      is_program && path != nullptr && word.find('/') == std::string::npos) {
    candidates.clear();
    for (const std::string_view folder : split(path, ':'))
      candidates.push_back(format("{}/{}", folder, word));
  }
  for (const std::string& candidate : candidates) {
    struct stat file {};
    std::array<char, PATH_MAX> full{};
    if (stat(candidate.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
        realpath(candidate.c_str(), full.data()) != nullptr) {
      return full.data();
    }
  }
  return "";
}

class Examiner {
 public:
  Examiner(const ProgramFiles& files, Batch& batch)
      : files_(files), batch_(batch), search_(files.root, files.library_paths) {}

  void examine() {
    add(Clue::driver_library, search_.find("libcuda.so.1"));
    look_for_names(files_.command, "The command", {});
    if (names_driver(files_.command)) add(Clue::gpu_code, "The command");
    for (const std::string& program : files_.programs) examine_program(program);
    for (const std::string& library : files_.libraries) {
      if (const Framework* framework = framework_of(library)) examine_framework(library, *framework);
      if (!bears_on_gpu(library)) search_file(library);
    }
  }

 private:
  void add(Clue clue, std::string text, std::string_view detail = "") {
    batch_.add(Evidence{.time = now(), .clue = clue, .text = std::move(text), .detail = std::string(detail)});
  }

  bool mapped(std::string_view name) const {
    return std::ranges::any_of(files_.libraries, [&](const std::string& path) {
      const std::string_view file = file_name(path);
      return file.starts_with(name) && (file.size() == name.size() || file[name.size()] == '.');
    });
  }

  void report_missing(Clue clue, const std::string& name, const std::string& needer) {
    if (!reported_.insert(name).second) return;
    add(clue, name, needer);
    const std::vector<std::string> relatives = search_.relatives(name, needer);
    const auto copy = std::ranges::find(relatives, name, file_name);
    if (!relatives.empty())
      add(Clue::library_elsewhere, copy != relatives.end() ? *copy : relatives.front(), name);
  }

  std::vector<std::string> own_folders(const std::string& path) const {
    return expand_search_path(read_elf(search_.outside(path)).value_or(ElfFile{}).search_path, path);
  }

  // A missing library can be an indirect one, as nvJitLink is for cuSPARSE. RPATH is inherited and RUNPATH is
  // not; treating both as inherited can only miss a fault, never invent one.
  void follow_needs(const std::string& path, std::vector<std::string> folders, bool only_cuda) {
    if (followed_.size() >= kMostFilesFollowed || !followed_.insert(path).second) return;
    const ElfFile elf = read_elf(search_.outside(path)).value_or(ElfFile{});
    for (std::string& folder : expand_search_path(elf.search_path, path))
      folders.push_back(std::move(folder));
    for (const std::string& name : elf.needed) {
      if (mapped(name) || library_family(name) == "libcuda") continue;
      const std::string found = search_.find(name, folders);
      // Frameworks load their own parts by path, whether or not the loader would find them.
      const bool sibling = access(search_.outside(format("{}/{}", folder_of(path), name)).c_str(), F_OK) == 0;
      if (!found.empty()) {
        follow_needs(found, folders, only_cuda);
      } else if (is_cuda_library(name) || !(only_cuda || sibling)) {
        report_missing(Clue::library_needed, name, path);
      }
    }
  }

  void look_for_names(std::string_view bytes, const std::string& holder,
                      const std::vector<std::string>& folders) {
    const std::set<std::string> names = cuda_names_in(bytes);
    std::set<std::string_view> present;
    for (const std::string& name : names) {
      if (!search_.find(name, folders).empty()) present.insert(library_family(name));
    }
    for (const std::string& name : names) {
      if (!present.contains(library_family(name))) report_missing(Clue::library_named, name, holder);
    }
  }

  void search_file(const std::string& path) {
    struct stat file {};
    if (is_packaged(path) || stat(search_.outside(path).c_str(), &file) != 0 || !S_ISREG(file.st_mode))
      return;
    if (file.st_size == 0 || file.st_size > kLargestSearched || searched_ + file.st_size > kMostBytesSearched)
      return;
    searched_ += file.st_size;
    const std::string bytes = read_file(search_.outside(path)).value_or("");
    look_for_names(bytes, path, own_folders(path));
    if (files_.programs.contains(path) && names_driver(bytes)) add(Clue::gpu_code, path);
  }

  void examine_program(const std::string& path) {
    if (const std::optional<ElfFile> elf = read_elf(search_.outside(path))) {
      if (elf->has_kernels || std::ranges::any_of(elf->needed, is_cuda_library)) add(Clue::gpu_code, path);
      if (!is_packaged(path) || std::ranges::any_of(elf->needed, is_cuda_library))
        follow_needs(path, {}, true);
    }
    search_file(path);
  }

  void examine_framework(const std::string& core, const Framework& framework) {
    if (framework.backend.empty()) return examine_build_record(core, framework);
    const std::vector<std::string> backends = search_.matches(
        format("{}/{}{}*.so*", glob_escaped(folder_of(core)), framework.folder, framework.backend));
    // A back end can be loaded from somewhere else than its usual place.
    const bool loaded = std::ranges::any_of(
        files_.libraries, [&](const std::string& path) { return framework.has_backend(path); });
    if (backends.empty() && !loaded) return add(Clue::no_backend, core, framework.name);
    add(Clue::backend, backends.empty() ? core : backends.front(), framework.name);
    if (!loaded) follow_needs(backends.back(), {}, false);
  }

  // TensorFlow's back end is built in. Its build record says whether, and for which libraries.
  void examine_build_record(const std::string& core, const Framework& framework) {
    const std::string path = format("{}/python/platform/build_info.py", folder_of(core));
    const std::string record = read_file(search_.outside(path)).value_or("");
    if (record.empty()) return;
    if (record.find("'is_cuda_build', True") == std::string::npos)
      return add(Clue::no_backend, core, framework.name);
    add(Clue::backend, core, framework.name);
    look_for_names(format("libcudnn.so.{0} libcublas.so.{1}", build_number(record, "cudnn_version"),
                          build_number(record, "cuda_version")),
                   core, own_folders(core));
  }

  const ProgramFiles& files_;
  Batch& batch_;
  LibrarySearch search_;
  std::set<std::string> followed_, reported_;
  off_t searched_ = 0;
};

}  // namespace

void ProgramFiles::add_command(const std::vector<std::string>& words) {
  command = join(words, " ");
  if (const char* path = std::getenv("LD_LIBRARY_PATH")) library_paths.insert(path);
  for (size_t i = 0; i < std::min(words.size(), kMostWordsExamined); ++i) {
    if (std::string path = file_named(words[i], i == 0); !path.empty()) programs.insert(std::move(path));
    add_variable(words[i]);
  }
}

void ProgramFiles::add_variable(std::string_view entry) {
  constexpr std::string_view kName = "LD_LIBRARY_PATH=";
  if (entry.starts_with(kName) && library_paths.size() < kMostWordsExamined)
    library_paths.emplace(entry.substr(kName.size()));
}

void examine_files(const ProgramFiles& files, Batch& batch) { Examiner(files, batch).examine(); }

}  // namespace gpuscope
