// The C function that reads recordings.

#include "api/boundary.h"
#include "session/replay.h"
#include "session/replay_rows.h"
#include "util/text.h"
#include "views/json.h"
#include "views/summary_text.h"

namespace gpuscope {
namespace {

std::string rows_of(const char* path, double interval_s, const Analyzer& whole) {
  if (!(interval_s >= 0.1 && interval_s <= 1e9)) {
    throw UsageError(format("the interval must be at least 0.1 s, not {}", interval_s));
  }
  const Player play = [&](Analyzer& analyzer, const std::function<void(const Batch&)>& after_batch) {
    replay(path, analyzer, [&](const Batch& batch, double) { after_batch(batch); });
  };
  std::string rows;
  replay_rows(play, {}, from_seconds(interval_s), whole, [&](std::string_view row) { rows += row; });
  return rows;
}

}  // namespace
}  // namespace gpuscope

char* gpuscope_recording_report(const char* path, double interval_s, gpuscope_format format) {
  using namespace gpuscope;
  return guarded_text([&] {
    Analyzer analyzer;
    replay(&required(path, "path"), analyzer);
    if (format == GPUSCOPE_CSV) return rows_of(path, interval_s, analyzer);
    return format == GPUSCOPE_JSON ? summary_json(analyzer.summary())
                                   : summary_text(analyzer.summary(), kLibraryStyle);
  });
}
