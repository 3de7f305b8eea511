#include "api/cuda_driver.h"

#include <link.h>

#include <array>
#include <atomic>

#include "util/error.h"
#include "util/shared_library.h"
#include "util/text.h"

namespace gpuscope::cuda {
namespace {

constexpr int kSuccess = 0;
constexpr int kNotReady = 600;
constexpr unsigned kNonBlockingStream = 1;
constexpr int kRelaxedCapture = 2;

constexpr Nanos kAnchorPatience = 10 * kMillisecond;
constexpr Nanos kAnchorPrecision = 100 * kMicrosecond;
constexpr int kAnchorTries = 3;

struct Driver {
  int (*device_count)(int*);
  int (*device_uuid)(std::array<unsigned char, 16>*, int);
  int (*primary_state)(int, unsigned*, int*);
  int (*primary_retain)(void**, int);
  int (*primary_release)(int);
  int (*current)(void**);
  int (*push)(void*);
  int (*pop)(void**);
  int (*synchronize)();
  int (*capture_mode)(int*);
  int (*stream_create)(void**, unsigned);
  int (*stream_destroy)(void*);
  int (*stream_context)(void*, void**);
  int (*stream_capturing)(void*, int*);
  int (*event_create)(void**, unsigned);
  int (*event_destroy)(void*);
  int (*event_record)(void*, void*);
  int (*event_query)(void*);
  int (*event_elapsed)(float*, void*, void*);
};

std::optional<Driver> bind(void* library) {
  Driver d{};
  const auto has = [&](const char* name, auto& function) { return bind_symbol(library, name, function); };
  const bool complete =
      has("cuDeviceGetCount", d.device_count) && has("cuDeviceGetUuid", d.device_uuid) &&
      has("cuDevicePrimaryCtxGetState", d.primary_state) &&
      has("cuDevicePrimaryCtxRetain", d.primary_retain) &&
      has("cuDevicePrimaryCtxRelease_v2", d.primary_release) && has("cuCtxGetCurrent", d.current) &&
      has("cuCtxPushCurrent_v2", d.push) && has("cuCtxPopCurrent_v2", d.pop) &&
      has("cuCtxSynchronize", d.synchronize) && has("cuThreadExchangeStreamCaptureMode", d.capture_mode) &&
      has("cuStreamCreate", d.stream_create) && has("cuStreamDestroy_v2", d.stream_destroy) &&
      has("cuStreamGetCtx", d.stream_context) && has("cuStreamIsCapturing", d.stream_capturing) &&
      has("cuEventCreate", d.event_create) && has("cuEventDestroy_v2", d.event_destroy) &&
      has("cuEventRecord", d.event_record) && has("cuEventQuery", d.event_query) &&
      has("cuEventElapsedTime", d.event_elapsed);
  return complete ? std::optional(d) : std::nullopt;
}

/// Null until the program has loaded the driver.
const Driver* driver() {
  static std::atomic<const Driver*> found;
  static std::atomic<uint64_t> searched_at;
  if (const Driver* known = found) return known;
  // A failed dlopen searches the disk, so only try again once some library has been loaded.
  uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) { return *static_cast<uint64_t*>(out) = info->dlpi_adds, 1; },
      &loads);
  if (searched_at == loads) return found;
  if (void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
    static const std::optional<Driver> functions = bind(library);
    if (functions) found = &*functions;
  }
  searched_at = loads;
  return found;
}

/// Makes a context current for a while.
class Within {
 public:
  explicit Within(void* context) : pushed_(driver()->push(context) == kSuccess) {}
  Within(const Within&) = delete;
  Within& operator=(const Within&) = delete;
  ~Within() {
    void* context = nullptr;
    if (pushed_) driver()->pop(&context);
  }

 private:
  bool pushed_;
};

void check(int status, const char* doing) {
  if (status != kSuccess) throw Error(format("CUDA error {} while {}", status, doing));
}

void for_open_devices(auto&& visit) {
  const Driver* cu = driver();
  int count = 0;
  if (cu == nullptr || cu->device_count(&count) != kSuccess) return;
  for (int device = 0; device < count; ++device) {
    unsigned flags = 0;
    int open = 0;
    if (cu->primary_state(device, &flags, &open) == kSuccess && open != 0) visit(*cu, device);
  }
}

}  // namespace

// Errors are left for the program to meet in its own calls: those of a failed kernel are sticky.
void wait_for_work() {
  void* current = nullptr;
  if (driver() == nullptr || driver()->current(&current) != kSuccess) return;
  if (current != nullptr) driver()->synchronize();
  for_open_devices([&](const Driver& cu, int device) {
    void* primary = nullptr;
    if (cu.primary_retain(&primary, device) != kSuccess) return;
    if (primary != current) {
      const Within within(primary);
      cu.synchronize();
    }
    cu.primary_release(device);
  });
}

std::vector<std::string> open_devices() {
  std::vector<std::string> uuids;
  for_open_devices([&](const Driver& cu, int device) {
    std::array<unsigned char, 16> bytes{};
    if (cu.device_uuid(&bytes, device) != kSuccess) return;
    std::string& text = uuids.emplace_back("GPU");
    for (size_t i = 0; i < bytes.size(); ++i) {
      text += format("{}{:02x}", i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
    }
  });
  return uuids;
}

void stay_out_of_captures() {
  int mode = kRelaxedCapture;
  if (driver() != nullptr) driver()->capture_mode(&mode);
}

Marker::Marker(void* stream) {
  const Driver* cu = driver();
  if (cu == nullptr) throw Error("a region was given a stream, but this process has not loaded CUDA");
  int capturing = 0;
  check(cu->stream_capturing(stream, &capturing), "checking a region's stream");
  if (capturing != 0)
    throw Error("the region's stream is being captured into a graph, so nothing runs on it");
  check(cu->stream_context(stream, &context_), "finding the context of a region's stream");
  const Within within(context_);
  check(cu->event_create(&event_, 0), "making an event for a region");
  const int status = cu->event_record(event_, stream);
  if (status != kSuccess) cu->event_destroy(event_);
  check(status, "recording an event for a region");
}

Marker::~Marker() { driver()->event_destroy(event_); }

MarkerClock::~MarkerClock() {
  for (const Anchor& anchor : anchors_) {
    if (anchor.event != nullptr) driver()->event_destroy(anchor.event);
    if (anchor.stream != nullptr) driver()->stream_destroy(anchor.stream);
  }
}

const MarkerClock::Anchor& MarkerClock::anchor_in(void* context) {
  for (const Anchor& anchor : anchors_) {
    if (anchor.context == context) return anchor;
  }
  const Driver& cu = *driver();
  Anchor& anchor = anchors_.emplace_back(Anchor{context});
  check(cu.stream_create(&anchor.stream, kNonBlockingStream), "making a stream to time regions");
  check(cu.event_create(&anchor.event, 0), "making an event to time regions");
  // The event happens between the last query that says no and the first that says yes. It can be held up
  // behind the program's streams, and this thread can be preempted.
  for (int tries = 1; !anchor.time && tries <= kAnchorTries; ++tries) {
    const Nanos asked = now();
    Nanos before = asked;
    check(cu.event_record(anchor.event, anchor.stream), "recording an event to time regions");
    for (Nanos time = now(); cu.event_query(anchor.event) == kNotReady; time = now()) {
      if (time - asked > kAnchorPatience) return anchor;
      before = time;
    }
    const Nanos after = now();
    if (after - before < kAnchorPrecision || tries == kAnchorTries)
      anchor.time = before + (after - before) / 2;
  }
  return anchor;
}

std::optional<Nanos> MarkerClock::time_of(const Marker& marker) {
  const Within within(marker.context_);
  const int status = driver()->event_query(marker.event_);
  if (status == kNotReady) return std::nullopt;
  check(status, "waiting for a region's stream");
  const Anchor& anchor = anchor_in(marker.context_);
  if (!anchor.time) return std::nullopt;
  float milliseconds = 0;
  check(driver()->event_elapsed(&milliseconds, marker.event_, anchor.event), "timing a region's stream");
  return *anchor.time - from_seconds(1e-3 * milliseconds);
}

}  // namespace gpuscope::cuda
