#include "witness/calls.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <set>
#include <utility>

#include "witness/driver.h"
#include "witness/outbox.h"
#include "witness/ranges.h"

namespace gpuscope::witness {
namespace {

constexpr size_t kMostFailures = 32;
constexpr Nanos kQuietPatience = 200 * kMillisecond;
constexpr std::array kCallDomains{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API};
constexpr CUpti_CallbackId kCallbackIds = 2000;  // More than any driver has.

std::atomic<bool> g_kernel_seen = false;
std::atomic<bool> g_memory_seen = false;
std::atomic<bool> g_stepped_aside = false;
std::atomic<int> g_open_calls = 0;
thread_local int t_open_calls = 0;
bool (*g_step_aside)();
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
  }
}

void CUPTIAPI on_event(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                       const void* data) {
  guarded([&] {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      return report_context(device_of(static_cast<const CUpti_ResourceData*>(data)->context));
    }
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (call.callbackSite == CUPTI_API_ENTER) {
      ++t_open_calls, ++g_open_calls;
      return note_launch(call.correlationId);
    }
    if (!g_kernel_seen) after_call(call);
    if (t_open_calls > 0) --t_open_calls, --g_open_calls;  // It may have begun before we listened.
    if (g_kernel_seen && !g_stepped_aside && g_open_calls == 0 && g_step_aside()) g_stepped_aside = true;
  });
}

}  // namespace

CUptiResult CallWatcher::subscribe(bool (*step_aside)()) {
  g_step_aside = step_aside;
  g_subscribed_in = getpid();
  CUptiResult result = cupti().subscribe(&subscriber_, on_event, nullptr);
  if (result != CUPTI_SUCCESS) return subscriber_ = nullptr, result;
  watching_all_ = true;
  result =
      cupti().enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  for (const auto domain : kCallDomains) {
    if (result == CUPTI_SUCCESS) result = cupti().enable_domain(1, subscriber_, domain);
  }
  if (result != CUPTI_SUCCESS) unsubscribe();
  return result;
}

void CallWatcher::stop_watching_all() {
  if (!subscribed()) return;
  watching_all_ = false;
  for (const auto domain : kCallDomains) cupti().enable_domain(0, subscriber_, domain);
  if (following_launches_) follow_launches();
}

void CallWatcher::follow_launches() {
  following_launches_ = true;
  for (CUpti_CallbackId id = 1; id < kCallbackIds && subscribed() && !watching_all_; ++id) {
    const char* name = nullptr;
    cupti().callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    if (name != nullptr && gives_work(name))
      cupti().enable_callback(1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

void CallWatcher::await_quiet() {
  for (const Nanos end = now() + kQuietPatience; g_open_calls > t_open_calls && now() < end;)
    sleep_for(50 * kMicrosecond);
}

// Callbacks that are left enabled go on costing the program time, even with no subscriber.
void CallWatcher::unsubscribe() {
  if (!subscribed()) return;
  for (const auto domain : kCallDomains) cupti().enable_domain(0, subscriber_, domain);
  cupti().enable_domain(0, subscriber_, CUPTI_CB_DOMAIN_RESOURCE);
  cupti().unsubscribe(std::exchange(subscriber_, nullptr));
}

}  // namespace gpuscope::witness
