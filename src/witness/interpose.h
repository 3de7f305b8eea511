#pragma once

#include <span>

namespace gpuscope::witness {

struct Redirection {
  const char* name;
  void* replacement;
};

/// Sends calls to these functions of the library that holds `inside` to their replacements: from objects that
/// are loaded now, from those loaded later, and through dlsym. Unlike LD_PRELOAD, this leaves every other
/// process of the run alone. Returns false if the system forbids it.
bool redirect(const void* inside, std::span<const Redirection> redirections);

}  // namespace gpuscope::witness
