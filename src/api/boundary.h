#pragma once

// Where exceptions stop, and become statuses.

#include <gpuscope/gpuscope.h>

#include <string>

#include "util/error.h"
#include "views/units.h"

namespace gpuscope {

constexpr TextStyle kLibraryStyle{.unicode = true};

gpuscope_status fail(gpuscope_status status, const char* message) noexcept;

gpuscope_status guarded(auto&& action) noexcept {
  try {
    action();
    return GPUSCOPE_OK;
  } catch (const UsageError& error) {
    return fail(GPUSCOPE_MISUSE, error.what());
  } catch (const std::exception& error) {
    return fail(GPUSCOPE_FAILED, error.what());
  }
}

/// A copy for gpuscope_free().
char* exported(const std::string& text);

char* guarded_text(auto&& make) noexcept {
  char* text = nullptr;
  guarded([&] { text = exported(make()); });
  return text;
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw UsageError(std::string(name) + " is NULL");
  return *pointer;
}

}  // namespace gpuscope
