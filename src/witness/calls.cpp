#include "witness/calls.h"

#include <unistd.h>

#include <atomic>
#include <set>
#include <utility>

#include "witness/driver.h"
#include "witness/outbox.h"
#include "witness/ranges.h"

namespace gpuscope::witness {
namespace {

constexpr size_t kMostFailures = 32;
constexpr CUpti_CallbackId kCallbackIds = 2000;  // More than any driver has.

std::atomic<bool> g_kernel_seen = false;
std::atomic<bool> g_memory_seen = false;
void (*g_on_first_kernel)();
int g_subscribed_in = 0;

bool has(std::string_view name, std::string_view part) { return name.find(part) != std::string_view::npos; }

bool launches(std::string_view name) {
  return has(name, "Launch") && !has(name, "HostFunc") && !has(name, "Config");
}

bool gives_work(std::string_view name) {
  return launches(name) || name.starts_with("cuMemcpy") || name.starts_with("cuMemset");
}

bool allocates(std::string_view name) {
  return (name.starts_with("cuMemAlloc") || name.starts_with("cudaMalloc") || name == "cuMemCreate") &&
         !has(name, "Host");
}

int device_of(CUcontext context) {
  uint32_t device = 0;
  return context != nullptr && cupti().device_id(context, &device) == CUPTI_SUCCESS ? static_cast<int>(device)
                                                                                    : kNoDevice;
}

void report_failure(std::string_view function, int status) {
  // These answer a question or come with the exit; the runtime uses the driver's numbers for them.
  if (status == CUDA_ERROR_NOT_READY || status == CUDA_ERROR_NOT_FOUND || status == CUDA_ERROR_DEINITIALIZED)
    return;
  static std::mutex mutex;
  static auto& reported = *new std::set<std::pair<std::string_view, int>>;
  const std::unique_lock lock(mutex, std::try_to_lock);  // A forked child may have inherited it locked.
  if (!lock || (reported.size() < kMostFailures && reported.emplace(function, status).second)) {
    report(Clue::call_failed, std::string(function), status);
  }
}

void after_call(const CUpti_CallbackData& call) {
  const std::string_view name = call.functionName;
  // A few runtime calls return text or a structure, not a status.
  if (call.functionReturnValue == nullptr || has(name, "GetError") || has(name, "ChannelDesc")) return;
  if (const int status = *static_cast<const int*>(call.functionReturnValue))
    return report_failure(name, status);
  if (allocates(name) && getpid() == g_subscribed_in && !g_memory_seen.exchange(true)) {
    report(Clue::memory, "", 0, device_of(call.context));
  }
  if (launches(name) && getpid() == g_subscribed_in && !g_kernel_seen.exchange(true)) {
    report(Clue::kernel, "", 0, device_of(call.context));
    g_on_first_kernel();
  }
}

void CUPTIAPI on_event(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                       const void* data) {
  guarded([&] {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      return report_context(device_of(static_cast<const CUpti_ResourceData*>(data)->context));
    }
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (call.callbackSite == CUPTI_API_ENTER) return note_launch(call.correlationId);
    if (!g_kernel_seen) after_call(call);
  });
}

}  // namespace

CUptiResult CallWatcher::subscribe(void (*on_first_kernel)()) {
  g_on_first_kernel = on_first_kernel;
  g_subscribed_in = getpid();
  CUptiResult result = cupti().subscribe(&subscriber_, on_event, nullptr);
  if (result != CUPTI_SUCCESS) return subscriber_ = nullptr, result;
  watching_all_ = true;
  result =
      cupti().enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
    if (result == CUPTI_SUCCESS) result = cupti().enable_domain(1, subscriber_, domain);
  }
  if (result != CUPTI_SUCCESS) unsubscribe();
  return result;
}

// One call at a time, so that no launch goes unheard in between.
void CallWatcher::stop_watching_all() {
  if (!subscribed()) return;
  watching_all_ = false;
  cupti().enable_domain(0, subscriber_, CUPTI_CB_DOMAIN_RUNTIME_API);
  for (CUpti_CallbackId id = 1; id < kCallbackIds; ++id) {
    const char* name = nullptr;
    if (cupti().callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || name == nullptr)
      continue;
    cupti().enable_callback(following_launches_ && gives_work(name) ? 1 : 0, subscriber_,
                            CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

void CallWatcher::follow_launches() {
  following_launches_ = true;
  if (!watching_all_) stop_watching_all();
}

void CallWatcher::unsubscribe() {
  if (subscribed()) cupti().unsubscribe(std::exchange(subscriber_, nullptr));
}

}  // namespace gpuscope::witness
