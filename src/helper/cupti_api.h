#pragma once

// CUPTI's PM sampling and host functions, opened at run time.

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <optional>

#include "util/error.h"

/// A call's parameters: their size, which CUPTI checks, and the fields given.
#define CUPTI_PARAMS(Type, ...) \
  Type { .structSize = Type##_STRUCT_SIZE __VA_OPT__(, ) __VA_ARGS__ }

/// Calls `function` and gives its parameters back, filled in. Throws CuptiError.
#define CUPTI_CALL(function, Type, ...) ::gpuscope::call_cupti(#function, CUPTI_PARAMS(Type, __VA_ARGS__))

/// Calls `function`, and gives whether it succeeded.
#define CUPTI_TRY(function, Type, ...) ::gpuscope::try_cupti(#function, CUPTI_PARAMS(Type, __VA_ARGS__))

namespace gpuscope {

/// Its text names the call and the code.
struct CuptiError : Error {
  CuptiError(const char* function, CUptiResult result);
  CUptiResult code;
};

/// Opens a libcupti that has PM sampling, and that a driver of this version can run. Throws Error.
void load_cupti(std::optional<int> driver_version);
/// CUPTI_API_VERSION of the library that was opened.
uint32_t cupti_version();

/// Each of these functions takes one pointer to its parameters.
CUptiResult invoke_cupti(const char* name, void* params);

template <class Params>
bool try_cupti(const char* name, Params params) {
  return invoke_cupti(name, &params) == CUPTI_SUCCESS;
}

template <class Params>
Params call_cupti(const char* name, Params params) {
  const CUptiResult result = invoke_cupti(name, &params);
  if (result != CUPTI_SUCCESS) throw CuptiError(name, result);
  return params;
}

}  // namespace gpuscope
