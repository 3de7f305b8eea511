#include "witness/tracer.h"

#include <algorithm>
#include <atomic>

#include "witness/outbox.h"
#include "witness/ranges.h"

namespace gpuscope::witness {
namespace {

// Plain CUPTI_ACTIVITY_KIND_KERNEL would serialise kernels.
constexpr std::array kKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

// While the GPU's queue is full, CUPTI only gives a buffer back once it is full too. So buffers are sized
// to fill several times a second, whatever the rate of launches.
constexpr size_t kSmallestBuffer = 8 << 10;
constexpr size_t kLargestBuffer = 2 << 20;
constexpr Nanos kFillingTime = 50 * kMillisecond;

std::atomic<size_t> g_buffer_size = kSmallestBuffer;
std::atomic<Nanos> g_last_request = 0;

void CUPTIAPI provide_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  const Nanos time = now();
  const Nanos lasted = time - g_last_request.exchange(time);
  size_t wanted = g_buffer_size;
  if (lasted < kFillingTime) wanted *= 2;
  if (lasted > 2 * kFillingTime) wanted /= lasted > 20 * kFillingTime ? 16 : 2;
  g_buffer_size = wanted = std::clamp(wanted, kSmallestBuffer, kLargestBuffer);
  *buffer = static_cast<uint8_t*>(malloc(wanted));
  *size = *buffer != nullptr ? wanted : 0;
  *most_records = 0;
}

/// What to subtract from CUPTI's stamps: the tightest of a few comparisons.
Nanos clock_offset() {
  Nanos offset = 0;
  for (Nanos tightest = kNever, tries = 0; tries < 4; ++tries) {
    uint64_t stamp = 0;
    const Nanos before = now();
    cupti().timestamp(&stamp);
    const Nanos took = now() - before;
    if (took < tightest) tightest = took, offset = static_cast<Nanos>(stamp) - before - took / 2;
  }
  return offset;
}

const char* copy_name(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return "copy host to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return "copy device to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return "copy host to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return "copy between GPUs";
    default:
      return "copy within device";
  }
}

/// Later CUPTI versions only add fields to these records, so the ones read here stay in place.
/// False if the work had not ended when the record was forced out.
bool add_record(const CUpti_Activity& any, Nanos offset, Journal& journal) {
  const auto add = [&](const auto& record, OperationKind kind, const char* name, int64_t size) {
    if (record.start == 0 || record.end < record.start) return false;
    journal.pending.add(Operation{.start = static_cast<Nanos>(record.start) - offset,
                                  .end = static_cast<Nanos>(record.end) - offset,
                                  .size = size,
                                  .stream = static_cast<int32_t>(record.streamId),
                                  .name = journal.name(0, name != nullptr ? name : "(unnamed)"),
                                  .range = range_of_launch(record.correlationId),
                                  .device = static_cast<int16_t>(record.deviceId),
                                  .kind = kind});
    return true;
  };
  if (any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel9&>(any);
    return add(kernel, OperationKind::kernel, kernel.name,
               int64_t{kernel.gridX} * kernel.gridY * kernel.gridZ);
  }
  if (any.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpy5&>(any);
    return add(copy, OperationKind::copy, copy_name(copy.copyKind), copy.bytes);
  }
  if (any.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpyPtoP4&>(any);
    return add(copy, OperationKind::copy, copy_name(copy.copyKind), copy.bytes);
  }
  if (any.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    const auto& memset = reinterpret_cast<const CUpti_ActivityMemset4&>(any);
    return add(memset, OperationKind::memset, "memset", memset.bytes);
  }
  return true;
}

void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/,
                          size_t filled) {
  guarded([&] {
    Journal& journal = Journal::get();
    const Nanos offset = clock_offset();
    size_t dropped = 0;
    cupti().dropped_records(context, stream, &dropped);
    for (CUpti_Activity* record = nullptr;
         filled > 0 && cupti().next_record(buffer, filled, &record) == CUPTI_SUCCESS;) {
      const std::lock_guard lock(journal.mutex);  // For one record only: the program's threads need it too.
      if (!add_record(*record, offset, journal)) ++dropped;
    }
    const std::lock_guard lock(journal.mutex);
    if (dropped > 0) journal.pending.add(Loss{"trace_records_dropped", static_cast<int64_t>(dropped)});
  });
  free(buffer);
}

}  // namespace

CUptiResult start_tracing() {
  CUptiResult result = cupti().register_buffers(provide_buffer, take_buffer);
  for (const CUpti_ActivityKind kind : kKinds) {
    if (result == CUPTI_SUCCESS) result = cupti().enable_activity(kind);
  }
  if (result == CUPTI_SUCCESS) report(Clue::tracing);
  return result;
}

void flush_trace() {
  cupti().flush(0);
  Journal::get().flush();
}

// cuptiFinalize would wait for the GPU and race with the program's other threads, so it is never called.
void stop_tracing() {
  cupti().flush(0);
  for (const CUpti_ActivityKind kind : kKinds) cupti().disable_activity(kind);
  cupti().flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  Journal::get().flush();
  report(Clue::trace_ended);
}

}  // namespace gpuscope::witness
