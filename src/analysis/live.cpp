#include "analysis/live.h"

#include <algorithm>
#include <utility>

namespace gpuscope {

AnalysisOptions LiveFold::options() {
  return {.track_processes = true,
          .on_slice = [this](int device, const Tally& slice) { slices_.emplace_back(device, slice); }};
}

void LiveFold::saw(const Batch& batch) {
  notes_changed_ |=
      std::ranges::any_of(batch.all<Note>(), [](const Note& note) { return note.device == kNoDevice; });
}

Nanos LiveFold::gathered() const {
  return slices_.empty() ? 0 : slices_.back().second.end - slices_.front().second.start;
}

void LiveFold::update(const Analyzer& analyzer, LiveState& state) {
  for (const Device& device : analyzer.devices()) {
    auto& group = device.kind == DeviceKind::domain ? state.domains : state.gpus;
    auto known = group.find(device.id);
    const bool is_new = known == group.end();
    if (is_new) known = group.emplace(device.id, LiveDevice{{}, History(state.interval)}).first;
    Tally latest;
    for (const auto& [id, slice] : slices_) {
      if (id != device.id) continue;
      latest += slice;
      known->second.history.add(slice);
    }
    if (is_new || !latest.empty()) known->second.latest = analyzer.describe(device.id, latest);
  }
  if (!slices_.empty()) state.elapsed_s = to_seconds(slices_.back().second.end - analyzer.start());
  slices_.clear();
  state.processes = analyzer.processes();
  // A whole summary is too dear to make every second.
  if (!std::exchange(notes_changed_, false)) return;
  Summary summary = analyzer.summary();
  state.session = std::move(summary.session);
  state.unavailable = std::move(summary.unavailable);
  state.info = std::move(summary.info);
}

}  // namespace gpuscope
