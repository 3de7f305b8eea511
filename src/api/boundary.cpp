#include "api/boundary.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "session/version.h"

namespace gpuscope {
namespace {

// Of fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 1024> last_error;

}  // namespace

gpuscope_status fail(gpuscope_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

char* exported(const std::string& text) {
  char* copy = strdup(text.c_str());
  if (copy == nullptr) throw std::bad_alloc();
  return copy;
}

}  // namespace gpuscope

const char* gpuscope_version() { return gpuscope::version(); }
const char* gpuscope_last_error() { return gpuscope::last_error.data(); }
void gpuscope_free(char* text) { std::free(text); }
