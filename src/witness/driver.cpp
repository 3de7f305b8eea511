#include "witness/driver.h"

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "util/shared_library.h"
#include "witness/outbox.h"

namespace gpuscope::witness {
namespace {

struct Driver {
  decltype(&cuInit) init = nullptr;
  decltype(&cuDeviceGetCount) device_count = nullptr;
  decltype(&cuDeviceGetUuid) uuid = nullptr;
  decltype(&cuDeviceGetAttribute) attribute = nullptr;
  decltype(&cuDevicePrimaryCtxGetState) context_state = nullptr;
};

Driver g_driver;
int g_gpus = 0;
std::array<std::atomic<bool>, 256> g_has_context;

bool bind() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  // Under MIG, only the first version of cuDeviceGetUuid names the card, as NVML does.
  return library != nullptr && bind_symbol(library, "cuInit", g_driver.init) &&
         bind_symbol(library, "cuDeviceGetCount", g_driver.device_count) &&
         bind_symbol(library, "cuDeviceGetUuid", g_driver.uuid) &&
         bind_symbol(library, "cuDeviceGetAttribute", g_driver.attribute) &&
         bind_symbol(library, "cuDevicePrimaryCtxGetState", g_driver.context_state);
}

Device describe_gpu(int ordinal) {
  Device device{.id = ordinal, .uuid = "GPU"};
  CUuuid uuid{};
  g_driver.uuid(&uuid, ordinal);
  for (int i = 0; i < 16; ++i) {
    char digits[4];
    snprintf(digits, sizeof digits, "%02x", static_cast<unsigned char>(uuid.bytes[i]));
    device.uuid.append(i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "").append(digits);
  }
  int sms = 0;
  if (g_driver.attribute(&sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, ordinal) == CUDA_SUCCESS)
    device.sm_count = sms;
  return device;
}

}  // namespace

bool report_initialisation() {
  if (!bind()) return false;
  // A second cuInit waits for the first and gives its result.
  if (const CUresult status = g_driver.init(0); status != CUDA_SUCCESS) {
    report(Clue::call_failed, "cuInit", status);
    return false;
  }
  g_driver.device_count(&g_gpus);
  g_gpus = std::min<int>(g_gpus, g_has_context.size());
  Batch batch;
  for (int ordinal = 0; ordinal < g_gpus; ++ordinal) batch.add(describe_gpu(ordinal));
  batch.add(Evidence{.time = now(), .clue = Clue::initialised, .value = g_gpus});
  send(batch);
  return true;
}

bool look_for_contexts() {
  bool some_without = false;
  for (int ordinal = 0; ordinal < g_gpus; ++ordinal) {
    unsigned flags = 0;
    int active = 0;
    if (!g_has_context[ordinal] && g_driver.context_state(ordinal, &flags, &active) == CUDA_SUCCESS &&
        active != 0)
      report_context(ordinal);
    some_without |= !g_has_context[ordinal];
  }
  return some_without;
}

void report_context(int ordinal) {
  if (ordinal == kNoDevice || !g_has_context.at(ordinal).exchange(true))
    report(Clue::context, "", 0, ordinal);
}

}  // namespace gpuscope::witness
