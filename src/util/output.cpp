#include "util/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "util/clock.h"
#include "util/text.h"

namespace gpuscope {

Output::Output(std::string path) : path_(std::move(path)) {
  struct stat existing {};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (path_ == "-") {
    file_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  } else if (exists && (!S_ISREG(existing.st_mode) || path_.starts_with("/dev/std"))) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  } else {
    if (exists) path_ = std::filesystem::canonical(path_);
    draft_ = format("{}.{}-{}.part", path_, getpid(), now());
    const mode_t mode = exists ? existing.st_mode & 0777 : 0666;
    file_ = Descriptor(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  }
  if (!file_) throw Error(format("cannot write {}: {}", path_, errno_text()));
}

Output::~Output() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void Output::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= 1 << 16) flush();
}

void Output::flush() {
  if (!write_all(file_.get(), buffer_)) {
    throw Error(format("cannot write {}: {}", path_ == "-" ? "to stdout" : path_, errno_text()));
  }
  buffer_.clear();
}

void Output::commit() {
  flush();
  if (!draft_.empty() && rename(draft_.c_str(), path_.c_str()) != 0) {
    throw Error(format("cannot write {}: {}", path_, errno_text()));
  }
  draft_.clear();
}

bool same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  if (a.empty() || b.empty()) return false;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  };
  return std::filesystem::equivalent(a, b, error) || resolved(a) == resolved(b);
}

}  // namespace gpuscope
