#include "analysis/lanes.h"

#include <algorithm>
#include <utility>

namespace gpuscope {
namespace {

constexpr size_t kMostSpans = 20000;
constexpr int kMostLanes = 24;  // For each device, and for ranges.
constexpr size_t kMostLanesInAll = 1000;

}  // namespace

void Window::follow(const Batch& batch, const AnalysisOptions& options) {
  for (const Event& event : batch.all<Event>()) {
    if (event.kind == EventKind::start) {
      start = event.time;
      from = start + options.from;
      to = start + options.to;
    }
    if (event.kind == EventKind::end) to = std::min(to, event.time);
  }
}

void Lanes::add(const Batch& batch, const Window& window) {
  const auto depth_of = [&](int64_t id, int unknown) {
    const auto found = names_.find(id);
    return found != names_.end() ? found->second.depth : unknown;
  };
  for (const Name& name : batch.all<Name>()) names_[name.id] = {name.text, depth_of(name.parent, -1) + 1};
  for (const Range& range : batch.all<Range>()) {
    add({kNoDevice, range.pid, range.thread, depth_of(range.name, 0)}, range.start, range.end, range.name,
        window);
  }
  for (const Operation& op : batch.all<Operation>()) {
    add({op.device, op.pid, op.stream, 0}, op.start, op.end, op.name, window);
  }
}

void Lanes::add(const LaneKey& key, Nanos start, Nanos end, int64_t name, const Window& window) {
  if (end < start || !window.overlaps(start, end)) return;
  auto lane = lanes_.find(key);
  if (lane == lanes_.end()) {
    if (lanes_of_device_[key.device] >= kMostLanes || lanes_.size() >= kMostLanesInAll) {
      ++left_out_;
      return;
    }
    ++lanes_of_device_[key.device];
    lane = lanes_.try_emplace(key).first;
  }
  start = std::max(start, window.from) - window.start;
  end = std::min(end, window.to) - window.start;
  append(lane->second, {start, end, end - start, 1, name});
  if (spans_ > kMostSpans) coarsen();
}

// Short spans that start within one grain of each other become a crowd.
void Lanes::append(std::vector<Span>& lane, const Span& span) {
  if (lane.empty() || span.start < lane.back().start || span.end - lane.back().start >= grain_) {
    lane.push_back(span);
    ++spans_;
    return;
  }
  Span& crowd = lane.back();
  crowd.end = std::max(crowd.end, span.end);
  crowd.covered = std::min(crowd.covered + span.covered, crowd.end - crowd.start);
  crowd.count += span.count;
  if (crowd.name != span.name) crowd.name = 0;
}

void Lanes::coarsen() {
  for (auto& [key, lane] : lanes_) std::ranges::sort(lane, {}, &Span::start);
  while (spans_ > kMostSpans * 3 / 4 && grain_ < kNever) {
    grain_ *= 2;
    spans_ = 0;
    for (auto& [key, lane] : lanes_) {
      for (const Span& span : std::exchange(lane, {})) append(lane, span);
    }
  }
}

std::string Lanes::name(int64_t id) const {
  const auto found = names_.find(id);
  return found != names_.end() ? found->second.text : "";
}

}  // namespace gpuscope
