#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "util/error.h"

namespace gpuscope {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() { close(); }

  void close() {
    if (fd_ >= 0) ::close(std::exchange(fd_, -1));
  }
  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// The text for the current errno.
std::string errno_text();

/// A small file's contents, or the system's reason (errno is left set).
Result<std::string> read_file(const std::string& path);
/// The names in a folder, sorted; empty if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);
/// A link's target; empty if it cannot be read.
std::string read_link(const std::string& path);
bool write_all(int fd, std::string_view bytes);

std::string host_name();

/// A path for a helper program or library installed with gpuscope; empty if it is missing.
std::string companion_path(std::string_view name);

/// Prints "gpuscope: MESSAGE" on stderr.
void warn(std::string_view message);

}  // namespace gpuscope
