#pragma once

#include "analysis/analyzer.h"
#include "analysis/history.h"

namespace gpuscope {

struct LiveDevice {
  DeviceSummary latest;  ///< Over the time since the update before.
  History history;
};

/// What the live view shows.
struct LiveState {
  Session session;
  Nanos interval = kSecond;
  double elapsed_s = 0;
  std::map<int, LiveDevice> gpus;
  std::map<int, LiveDevice> domains;
  std::vector<ProcessFigures> processes;
  TextByKey unavailable;  ///< As in Summary.
  TextByKey info;
};

/// Gathers an analyzer's slices between updates of a LiveState.
class LiveFold {
 public:
  /// For the analyzer, which must not outlive this.
  AnalysisOptions options();
  /// Takes note of a batch that the analyzer got.
  void saw(const Batch& batch);
  /// The time gathered since the last update.
  Nanos gathered() const;
  void update(const Analyzer& analyzer, LiveState& state);

 private:
  std::vector<std::pair<int, Tally>> slices_;
  bool notes_changed_ = true;
};

}  // namespace gpuscope
