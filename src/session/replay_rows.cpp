#include "session/replay_rows.h"

#include "analysis/intervals.h"
#include "views/rows.h"

namespace gpuscope {

void replay_rows(const Player& play, AnalysisOptions window, Nanos interval, const Analyzer& whole,
                 const std::function<void(std::string_view)>& write) {
  const std::optional<int64_t> started_unix_ns = whole.summary().started_unix_ns;
  Intervals intervals(interval);
  window.on_slice = [&](int device, const Tally& slice) { intervals.add(device, slice); };
  const auto write_row = [&](int device, const Tally& tally) {
    write(row_text(RowFormat::csv, whole.describe(device, tally), started_unix_ns));
  };
  write(row_header(RowFormat::csv));
  Analyzer again(window);
  play(again, [&](const Batch&) { intervals.drain(write_row); });
  intervals.drain(write_row, true);
}

}  // namespace gpuscope
