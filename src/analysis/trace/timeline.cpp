#include "analysis/trace/timeline.h"

#include <algorithm>

namespace gpuscope {
namespace {

constexpr Nanos kShortGap = kMillisecond;

void book(Cell& cell, double running_s, double board_s, const Conditions& conditions) {
  cell.running_s += running_s;
  cell.board_s += board_s;
  if (conditions.profiled) cell.profiled_s += board_s;
  cell.paced_s += running_s * conditions.speed;
  cell.temperature_c.add(conditions.temperature_c, running_s);
}

}  // namespace

bool Conditions::ours_alone() const {
  return phase == Phase::own_idle || phase == Phase::others_idle || phase == Phase::own_work ||
         phase == Phase::own_work_beside;
}

void Timeline::add(Nanos start, Nanos end, CellId cell) { waiting_.push_back({start, end, cell}); }

void Timeline::add(const Tally& slice, Maybe max_clock_mhz) {
  const auto phase = std::ranges::max_element(slice.phases.values, {}, &PhaseTally::seconds);
  const Maybe clock = phase->clock_mhz.value();
  Conditions conditions{slice.start,
                        slice.end,
                        static_cast<Phase>(phase - slice.phases.values.begin()),
                        phase->profiled_s > 0,
                        phase->activity[Share::busy].value(),
                        clock > 0 && max_clock_mhz > 0 ? *clock / *max_clock_mhz : 1,
                        phase->temperature_c.value()};
  if (conditions.phase == Phase::joint_work && phase->own_share_s > 0) {
    conditions.own_turns = phase->own_share_s / (phase->own_share_s + phase->others_share_s);
  }
  conditions_.push_back(conditions);
}

const Conditions* Timeline::conditions_at(Nanos time) const {
  const auto found = std::ranges::upper_bound(conditions_, time, {}, &Conditions::end);
  return found != conditions_.end() && found->start <= time ? &*found : nullptr;
}

bool Timeline::anything_in(Nanos start, Nanos end) const {
  const auto piece = std::ranges::upper_bound(pieces_, start, {}, &Piece::end);
  return piece != pieces_.end() && piece->start < end;
}

void Timeline::count(Nanos start, Nanos end, int kernels) {
  first_ = std::min(first_, start);
  if (start > last_ && start - last_ < kShortGap) totals_.short_gaps_s += to_seconds(start - last_);
  last_ = end;
  totals_.span_s = to_seconds(end - first_);
  (kernels > 0 ? totals_.kernel_s : totals_.copy_s) += to_seconds(end - start);
  totals_.overlap_s += std::max(0, kernels - 1) * to_seconds(end - start);
}

void Timeline::lay_out(Nanos start, Nanos end, Cells& cells) {
  if (start >= current_.end) {
    const Conditions* found = conditions_at(start);
    current_ = found != nullptr ? *found : Conditions{};
  }
  int kernels = 0;
  int processes = 0;
  for (auto launch = running_.begin(); launch != running_.end(); ++launch) {
    const CellKey& key = cells[launch->cell].key;
    if (key.kind != OperationKind::kernel) continue;  // Copy engines work beside any process's kernels.
    ++kernels;
    processes += std::none_of(running_.begin(), launch, [&](const Launch& earlier) {
      const CellKey& other = cells[earlier.cell].key;
      return other.pid == key.pid && other.kind == key.kind;
    });
  }
  const double seconds = to_seconds(end - start) * current_.own_turns;
  for (const Launch& launch : running_) {
    Cell& cell = cells[launch.cell];
    const float running = cell.key.kind == OperationKind::kernel ? 1.0F / processes : 1.0F;
    pieces_.push_back({start, end, launch.cell, running, static_cast<float>(current_.speed)});
    book(cell, seconds * running, seconds / running_.size(), current_);
  }
  if (cells[running_.front().cell].key.reported) count(start, end, kernels);
}

size_t Timeline::advance(Nanos time, Cells& cells) {
  const auto by_start = [](const Launch& a, const Launch& b) { return a.start < b.start; };
  const auto fresh = waiting_.begin() + sorted_;
  if (!std::is_sorted(fresh, waiting_.end(), by_start)) std::sort(fresh, waiting_.end(), by_start);
  if (fresh != waiting_.end()) {
    std::inplace_merge(std::upper_bound(waiting_.begin(), fresh, *fresh, by_start), fresh, waiting_.end(),
                       by_start);
  }
  const size_t before = pieces_.size();
  while (true) {
    for (; !waiting_.empty() && waiting_.front().start <= reached_; waiting_.pop_front()) {
      const Launch& launch = waiting_.front();
      // What came too late for the line still counts as time, and so gets energy.
      const double late_s = to_seconds(std::min(launch.end, reached_) - launch.start);
      if (late_s > 0) book(cells[launch.cell], late_s, late_s, current_);
      if (launch.end > reached_) running_.push_back(launch);
    }
    if (reached_ >= time) break;
    Nanos next = waiting_.empty() ? time : std::min(time, waiting_.front().start);
    for (const Launch& launch : running_) next = std::min(next, launch.end);
    if (!running_.empty()) lay_out(reached_, next, cells);
    reached_ = next;
    std::erase_if(running_, [&](const Launch& launch) { return launch.end <= next; });
  }
  sorted_ = waiting_.size();
  return pieces_.size() - before;
}

void Timeline::forget_before(Nanos time) {
  pieces_.erase(pieces_.begin(), std::ranges::upper_bound(pieces_, time, {}, &Piece::end));
  while (!conditions_.empty() && conditions_.front().end < time) conditions_.pop_front();
}

}  // namespace gpuscope
