// Gives the stand-in CUDA driver a queue: standin_busy_until() says when the work queued so far will end.

#undef cuCtxSynchronize
#undef cuDevicePrimaryCtxRelease_v2

#include <algorithm>
#include <atomic>

#include "util/clock.h"

using gpuscope::Nanos;
using gpuscope::now;

namespace {

constexpr int kNotReady = 600;
constexpr intptr_t kCapturedStream = 0xc0;

std::atomic<Nanos> g_busy_until = 0;
int g_side_stream = 0;

}  // namespace

extern "C" {

void standin_busy_until(Nanos time) { g_busy_until = time; }

int cuCtxSynchronize() { return gpuscope::sleep_for(g_busy_until - now()), 0; }
int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return 0; }
int cuCtxPushCurrent_v2(void* /*context*/) { return 0; }
int cuCtxPopCurrent_v2(void** /*context*/) { return 0; }
int cuThreadExchangeStreamCaptureMode(int* /*mode*/) { return 0; }

int cuStreamCreate(void** stream, unsigned /*flags*/) { return *stream = &g_side_stream, 0; }
int cuStreamDestroy_v2(void* /*stream*/) { return 0; }
int cuStreamGetCtx(void* /*stream*/, void** context) { return *context = &g_busy_until, 0; }
int cuStreamIsCapturing(intptr_t stream, int* status) {
  return *status = stream == kCapturedStream ? 1 : 0, 0;
}

int cuEventCreate(Nanos** event, unsigned /*flags*/) { return *event = new Nanos(), 0; }
int cuEventDestroy_v2(const Nanos* event) { return delete event, 0; }
int cuEventRecord(Nanos* event, void* stream) {
  return *event = stream == &g_side_stream ? now() : std::max<Nanos>(now(), g_busy_until), 0;
}
int cuEventQuery(const Nanos* event) { return *event <= now() ? 0 : kNotReady; }
int cuEventElapsedTime(float* milliseconds, const Nanos* from, const Nanos* to) {
  return *milliseconds = 1e3 * gpuscope::to_seconds(*to - *from), 0;
}

}  // extern "C"
