#include "witness/cupti.h"

#include <execinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>
#include <vector>

#include "util/cupti_library.h"
#include "util/shared_library.h"
#include "witness/interpose.h"

namespace gpuscope::witness {
namespace {

/// Every profiler begins with one of these. None takes more than four integers or pointers.
constexpr std::array kOpeningCalls{"cuptiSubscribe",
                                   "cuptiSubscribe_v2",
                                   "cuptiActivityRegisterCallbacks",
                                   "cuptiActivityRegisterCallbacks_v2",
                                   "cuptiActivityRegisterTimestampCallback",
                                   "cuptiActivitySetAttribute",
                                   "cuptiActivityEnable",
                                   "cuptiActivityEnableContext",
                                   "cuptiActivityEnableAndDump",
                                   "cuptiProfilerInitialize",
                                   "cuptiFinalize"};
using OpeningCall = CUptiResult(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

/// Set by Nsight's tools, compute-sanitizer and cuda-gdb, which take the place in the driver that CUPTI
/// needs.
constexpr std::array<std::string_view, 5> kToolVariables{
    "NV_NSIGHT_INJECTION", "NV_COMPUTE_PROFILER", "NV_SANITIZER_INJECTION", "NSYS_PROFILING", "CUDBG_"};

constexpr uint32_t kOldestVersion = 18;  // CUDA 11.8, whose kernel record the tracer reads.

Cupti g_cupti;
std::array<OpeningCall*, kOpeningCalls.size()> g_originals;
void (*g_give_back)();

template <size_t kIndex>
CUptiResult after_giving_back(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) {
  g_give_back();
  return g_originals[kIndex](a, b, c, d);
}

bool under_another_tool() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::ranges::any_of(kToolVariables,
                            [&](auto prefix) { return std::string_view(*entry).starts_with(prefix); }))
      return true;
  }
  return false;
}

/// A profiler that starts before CUDA makes CUPTI call cuInit, which loads us.
bool called_from_cupti() {
  std::array<void*, 32> frames{};
  const int count = backtrace(frames.data(), frames.size());
  return std::any_of(frames.begin(), frames.begin() + count, [](void* frame) {
    Dl_info object{};
    return dladdr(frame, &object) != 0 && object.dli_fname != nullptr &&
           strstr(object.dli_fname, "libcupti") != nullptr;
  });
}

bool bind(void* library) {
  decltype(&cuptiGetVersion) get_version = nullptr;
  uint32_t version = 0;
  Cupti& c = g_cupti;
  return bind_symbol(library, "cuptiGetVersion", get_version) && get_version(&version) == CUPTI_SUCCESS &&
         version >= kOldestVersion && bind_symbol(library, "cuptiSubscribe", c.subscribe) &&
         bind_symbol(library, "cuptiUnsubscribe", c.unsubscribe) &&
         bind_symbol(library, "cuptiEnableDomain", c.enable_domain) &&
         bind_symbol(library, "cuptiEnableCallback", c.enable_callback) &&
         bind_symbol(library, "cuptiGetCallbackName", c.callback_name) &&
         bind_symbol(library, "cuptiGetDeviceId", c.device_id) &&
         bind_symbol(library, "cuptiGetTimestamp", c.timestamp) &&
         bind_symbol(library, "cuptiActivityRegisterCallbacks", c.register_buffers) &&
         bind_symbol(library, "cuptiActivityEnable", c.enable_activity) &&
         bind_symbol(library, "cuptiActivityDisable", c.disable_activity) &&
         bind_symbol(library, "cuptiActivityFlushAll", c.flush) &&
         bind_symbol(library, "cuptiActivityGetNextRecord", c.next_record) &&
         bind_symbol(library, "cuptiActivityGetNumDroppedRecords", c.dropped_records);
}

}  // namespace

const Cupti& cupti() { return g_cupti; }

Result<void> borrow_cupti(void (*give_back)()) {
  if (under_another_tool() || called_from_cupti())
    return failure("the program is under a profiler of its own");
  void* library = open_cupti(bind);
  if (library == nullptr) return failure(std::string("no usable libcupti was found; ") + kCuptiAdvice);

  g_give_back = give_back;
  std::vector<Redirection> redirections;
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    const auto add = [&](size_t index, OpeningCall* replacement) {
      if (!bind_symbol(library, kOpeningCalls[index], g_originals[index])) return;
      redirections.push_back({kOpeningCalls[index], reinterpret_cast<void*>(replacement)});
    };
    (add(kIndex, after_giving_back<kIndex>), ...);
  }
  (std::make_index_sequence<kOpeningCalls.size()>());
  if (!redirect(reinterpret_cast<void*>(g_cupti.subscribe), redirections)) {
    return failure("this system does not let the witness make way for the program's own profiler");
  }
  return {};
}

}  // namespace gpuscope::witness
