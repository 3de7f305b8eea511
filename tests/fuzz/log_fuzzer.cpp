// libFuzzer target: any bytes are imported and analysed, or refused with an Error. scripts/fuzz runs it.

#include <cmath>
#include <cstdlib>

#include "analysis/analyzer.h"
#include "sources/logs/import.h"
#include "util/error.h"

namespace gpuscope {
namespace {

// Analysis takes time for each second of a log, which would slow the search.
constexpr Nanos kLongestAnalysed = 100 * kSecond;

void require(bool condition) {
  if (!condition) std::abort();
}

LogOptions options_from(size_t bits) {
  LogOptions options;
  if ((bits & 1) != 0) options.interval = 500 * kMillisecond;
  if ((bits & 2) != 0) options.volts = 12, options.date_order = "dmy", options.day = 1'750'000'000 * kSecond;
  if ((bits & 28) == 4) options.time_column = "1", options.power_column = "2";
  if ((bits & 28) == 8) options.columns = "timestamp,name,utilization.gpu,power.draw";
  if ((bits & 28) == 12) options.decimal_mark = "comma", options.gpus = 2;
  return options;
}

void import_bytes(std::string_view bytes) {
  const size_t size = bytes.size();
  const auto read = [&] {
    const std::string_view block = bytes.substr(0, 1 + size % 97);
    bytes.remove_prefix(block.size());
    return block;
  };
  Analyzer analyzer;
  Nanos first = kNever, mark = -kNever;
  import_log({read, static_cast<int64_t>(size)}, LogKind::any, options_from(size), [&](const Batch& batch) {
    require(batch.mark >= mark);
    for (const PowerReading& reading : batch.all<PowerReading>())
      require(std::isfinite(reading.watts) && reading.time > mark && reading.time <= batch.mark);
    for (const Event& event : batch.all<Event>()) first = std::min(first, event.time);
    mark = batch.mark;
    if (mark - first < kLongestAnalysed) analyzer.add(batch);
  });
  analyzer.finish();
  for (const DeviceSummary& device : analyzer.summary().devices) {
    require(std::isfinite(device.mean_w.value_or(0)));
    for (const Maybe share : device.activity.values) require(!share || (*share >= 0 && *share < 1.01));
  }
}

}  // namespace
}  // namespace gpuscope

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    gpuscope::import_bytes({reinterpret_cast<const char*>(data), size});
  } catch (const gpuscope::Error& error) {
    gpuscope::require(*error.what() != '\0');
  }
  return 0;
}
