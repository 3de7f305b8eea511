#pragma once

#include <string>
#include <string_view>

#include "util/files.h"

namespace gpuscope {

/// The target of an output option; "-" is stdout.
///
/// Opening it proves that it can be written. A file that is already there stays as it was until
/// commit(), so a command that fails loses nothing. Failures throw Error.
class Output {
 public:
  explicit Output(std::string path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();

  std::string path_;
  std::string draft_;  // Empty when writing straight to a stream or device.
  Descriptor file_;
  std::string buffer_;
};

/// Whether two paths name one file, whether or not it exists yet.
bool same_file(const std::string& a, const std::string& b);

}  // namespace gpuscope
