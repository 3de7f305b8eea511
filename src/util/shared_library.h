#pragma once

#include <dlfcn.h>

namespace gpuscope {

/// Points `function` at a library's symbol, or at null. Returns whether it was found.
template <class Function>
bool bind_symbol(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace gpuscope
