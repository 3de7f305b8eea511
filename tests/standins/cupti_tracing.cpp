// A stand-in for CUPTI's callback and activity APIs, with its rule of one subscriber to a process. Each
// launch on the stand-in driver is a kernel of one microsecond, named by $STANDIN_KERNEL.

#include <cupti.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include "standins/cuda_hook.h"
#include "util/clock.h"

namespace {

constexpr std::array kCalls{
    "", "cuInit", "cuDevicePrimaryCtxRetain", "cuMemAlloc_v2", "cuLaunchKernel", "cuCtxSynchronize"};

struct State {
  std::recursive_mutex mutex;
  CUpti_CallbackFunc callback = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
  uint32_t correlation = 0;
  bool tracing = false;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  uint8_t* buffer = nullptr;
  size_t size = 0, filled = 0;
};
State& g = *new State;

void hand_back_buffer() {
  if (g.buffer != nullptr)
    g.complete(nullptr, 0, std::exchange(g.buffer, nullptr), g.size, std::exchange(g.filled, 0));
}

void record_kernel(int device) {
  CUpti_ActivityKernel9 kernel{};
  kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  kernel.start = gpuscope::read_clock(CLOCK_REALTIME);
  kernel.end = kernel.start + 1000;
  kernel.deviceId = device;
  kernel.gridX = kernel.gridY = kernel.gridZ = 2;
  kernel.correlationId = g.correlation;
  kernel.name = getenv("STANDIN_KERNEL") != nullptr ? getenv("STANDIN_KERNEL") : "_Z5saxpyifPfS_";
  if (g.filled + sizeof kernel > g.size) hand_back_buffer();
  if (size_t most = 0; g.buffer == nullptr) g.request(&g.buffer, &g.size, &most);
  std::memcpy(g.buffer + g.filled, &kernel, sizeof kernel);
  g.filled += sizeof kernel;
}

// Like the real one, it stops counting calls on a thread where one began under a callback and ended without.
thread_local bool t_stuck_in_call = false;

void on_call(const char* function, int status, int device) {
  std::unique_lock lock(g.mutex);
  const std::string_view name = function;
  const auto id = static_cast<CUpti_CallbackId>(std::ranges::find(kCalls, name) - kCalls.begin());
  auto* const context = reinterpret_cast<CUcontext>(intptr_t{device} + 1);
  const auto tell = [](CUpti_CallbackDomain domain, CUpti_CallbackId event, const auto& data) {
    const bool enabled = g.enabled.contains({domain, event});
    if (enabled) g.callback(nullptr, domain, event, &data);
    return enabled;
  };
  CUpti_CallbackData call{.callbackSite = CUPTI_API_ENTER,
                          .functionName = function,
                          .context = context,
                          .correlationId = t_stuck_in_call ? g.correlation : ++g.correlation};
  const bool began = tell(CUPTI_CB_DOMAIN_DRIVER_API, id, call);
  if (const char* seconds = getenv("STANDIN_SYNC_S"); seconds != nullptr && name == "cuCtxSynchronize") {
    lock.unlock();
    gpuscope::sleep_for(gpuscope::from_seconds(atof(seconds)));
    lock.lock();
  }
  if (status == 0 && name == "cuDevicePrimaryCtxRetain") {
    tell(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUpti_ResourceData{context});
  }
  if (status == 0 && name == "cuLaunchKernel" && g.tracing) record_kernel(device);
  call.callbackSite = CUPTI_API_EXIT;
  call.functionReturnValue = &status;
  if (!tell(CUPTI_CB_DOMAIN_DRIVER_API, id, call) && began) t_stuck_in_call = true;
}

CUptiResult locked(auto action) {
  const std::lock_guard lock(g.mutex);
  standin_set_hook(on_call);
  action();
  return CUPTI_SUCCESS;
}

}  // namespace

CUptiResult cuptiGetVersion(uint32_t* version) { return *version = 130001, CUPTI_SUCCESS; }

CUptiResult cuptiGetTimestamp(uint64_t* stamp) {
  return *stamp = gpuscope::read_clock(CLOCK_REALTIME), CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* device) {
  return *device = reinterpret_cast<intptr_t>(context) - 1, CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* /*user*/) {
  if (g.callback != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&g);
  return locked([&] { g.callback = callback; });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  return locked([] { g.callback = nullptr, g.enabled.clear(); });
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return locked([&] {
    enable != 0 ? void(g.enabled.insert({domain, id})) : void(g.enabled.erase({domain, id}));
  });
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain) {
  for (CUpti_CallbackId id = 1; id < kCalls.size(); ++id) cuptiEnableCallback(enable, subscriber, domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, uint32_t id, const char** name) {
  return id < kCalls.size() ? (*name = kCalls[id], CUPTI_SUCCESS) : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return locked([&] { g.request = request, g.complete = complete; });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/) {
  return locked([] { g.tracing = true; });
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind /*kind*/) {
  return locked([] { g.tracing = false; });
}
CUptiResult cuptiActivityFlushAll(uint32_t /*flags*/) { return locked(hand_back_buffer); }

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t filled, CUpti_Activity** record) {
  uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof(CUpti_ActivityKernel9);
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + filled ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  return *dropped = 0, CUPTI_SUCCESS;
}
