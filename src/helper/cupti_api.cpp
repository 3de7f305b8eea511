#include "helper/cupti_api.h"

#include <map>

#include "util/cupti_library.h"
#include "util/shared_library.h"
#include "util/text.h"

namespace gpuscope {
namespace {

void* g_cupti = nullptr;

uint32_t version_of(void* library) {
  uint32_t version = 0;
  if (CUptiResult(*get)(uint32_t*) = nullptr; bind_symbol(library, "cuptiGetVersion", get)) get(&version);
  return version;
}

/// Versions count from 1 up to CUDA 12, and are 130000 and so on from 13.0.
int cuda_major_of(void* library) { return std::max(12, static_cast<int>(version_of(library) / 10000)); }

std::string result_name(CUptiResult result) {
  const char* name = nullptr;
  CUptiResult (*get)(CUptiResult, const char**) = nullptr;
  if (bind_symbol(g_cupti, "cuptiGetResultString", get)) get(result, &name);
  return name != nullptr ? name : "error";
}

}  // namespace

CuptiError::CuptiError(const char* function, CUptiResult result)
    : Error(format("{}: {}, code {}", function, result_name(result), static_cast<int>(result))),
      code(result) {}

void load_cupti(std::optional<int> driver_version) {
  const int major = driver_version.value_or(0) / 1000;
  g_cupti = open_cupti([&](void* library) {
    const bool too_new = driver_version && cuda_major_of(library) > major;
    return dlsym(library, "cuptiPmSamplingEnable") != nullptr && !too_new;
  });
  if (g_cupti == nullptr) {
    throw Error(format("found no libcupti of 12.6 or later{}: {}",
                       driver_version ? format(" that suits this CUDA {} driver", major) : "", kCuptiAdvice));
  }
}

uint32_t cupti_version() { return version_of(g_cupti); }

CUptiResult invoke_cupti(const char* name, void* params) {
  static std::map<std::string_view, CUptiResult (*)(void*)> functions;
  auto& function = functions[name];
  if (function == nullptr && !bind_symbol(g_cupti, name, function)) return CUPTI_ERROR_API_NOT_IMPLEMENTED;
  return function(params);
}

}  // namespace gpuscope
