#include "util/files.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "util/text.h"

namespace gpuscope {

namespace fs = std::filesystem;

std::string errno_text() { return std::generic_category().message(errno); }

Result<std::string> read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return failure(errno_text());
  std::string contents;
  std::array<char, 16384> block;
  for (ssize_t size = 0; (size = read(file.get(), block.data(), block.size())) != 0;) {
    if (size > 0) contents.append(block.data(), size);
    if (size < 0 && errno != EINTR) return failure(errno_text());
  }
  return contents;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator it(path, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    names.push_back(it->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string read_link(const std::string& path) {
  std::error_code error;
  return fs::read_symlink(path, error);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string companion_path(std::string_view name) {
  // This code sits in PREFIX/bin/gpuscope or PREFIX/lib/libgpuscope.so; companions in PREFIX/lib/gpuscope.
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&companion_path), &self);
  const bool in_library = self.dli_fname != nullptr &&
                          fs::path(self.dli_fname).filename().string().find(".so") != std::string::npos;
  std::error_code error;
  const fs::path holder = fs::canonical(in_library ? self.dli_fname : "/proc/self/exe", error);
  if (error) return {};
  // `pip install --target` drops PREFIX/lib, but the Python package has a copy.
  for (const char* folder : {"lib/gpuscope", "gpuscope/lib/gpuscope"}) {
    const fs::path path = holder.parent_path().parent_path() / folder / name;
    if (fs::exists(path, error)) return path.string();
  }
  return {};
}

void warn(std::string_view message) {
  write_all(STDERR_FILENO, format("gpuscope: {}\n", printable(message)));
}

}  // namespace gpuscope
