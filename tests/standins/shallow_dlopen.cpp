// Linked into the counter helper in sanitized builds. CUPTI opens its own libraries with RTLD_DEEPBIND, which
// the sanitizers refuse.

#include <dlfcn.h>

extern "C" [[gnu::visibility("default")]] void* dlopen(const char* name, int flags) noexcept {
  static const auto next = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  return next(name, flags & ~RTLD_DEEPBIND);
}
