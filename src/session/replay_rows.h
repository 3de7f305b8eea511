#pragma once

#include "analysis/analyzer.h"

namespace gpuscope {

/// Feeds a whole recording to an analyzer, and calls back after each batch: replay() with its file bound.
using Player = std::function<void(Analyzer&, const std::function<void(const Batch&)>& after_batch)>;

/// Writes CSV with a row for each device and interval. `whole` has been through the same recording with the
/// same `window`; this second pass lets early rows too be split by the levels that all of it shows.
void replay_rows(const Player& play, AnalysisOptions window, Nanos interval, const Analyzer& whole,
                 const std::function<void(std::string_view)>& write);

}  // namespace gpuscope
