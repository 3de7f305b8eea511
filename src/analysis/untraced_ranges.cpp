#include "analysis/untraced_ranges.h"

#include <algorithm>

namespace gpuscope {
namespace {

constexpr double kWidestActivityError = 0.15;

void fill(WorkSummary& row, const RegionSummary& region) {
  const std::optional<RegionDevice> chosen = choose_devices(region.devices, kNoDevice);
  if (!chosen) return;
  const DeviceSummary& figures = chosen->figures;
  const double busy = figures.own_activity[Share::busy].value_or(0);
  row.unavailable.clear();
  if (region.device) row.device = *region.device;
  row.time_s = busy * region.seconds;
  row.total_j = figures.energy.total;
  row.work_j = figures.energy.parts[Part::work];
  for (const char* key : {"energy_j.total", "energy_j.work"}) {
    if (figures.unavailable.contains(key)) row.unavailable[key] = figures.unavailable.at(key);
  }
  if (!figures.activity_while_busy[Share::busy]) {
    row.unavailable["activity"] =
        reason_for(figures, "activity_while_busy.busy", "no reading covered this time");
  } else if (chosen->activity_error > kWidestActivityError * busy) {
    row.unavailable["activity"] = "too short for the activity readings to resolve; try --kernels --counters";
  } else {
    row.activity = figures.activity_while_busy;
    row.activity_error = chosen->activity_error / busy;
  }
}

}  // namespace

// Instances arrive as they end, so one that overlaps others may reach back into time that is already counted.
void UntracedRanges::Entry::add(Nanos start, Nanos end) {
  const auto uncovered_from = [&] { return covered.empty() ? start : std::max(start, covered.back().end); };
  Stretch whole{start, std::max(end, uncovered_from())};
  times.enter(uncovered_from());
  times.leave(end);
  while (!covered.empty() && covered.back().end + kUnseenGap > start) {
    const Nanos inner_start = covered.back().start;
    covered.pop_back();
    const Stretch before{uncovered_from(), std::min(end, inner_start)};
    if (before.start < before.end) earlier.push_back(before);
    whole.start = std::min(whole.start, inner_start);
  }
  covered.push_back(whole);
  while (covered.front().end < end - kLongestStretch) covered.pop_front();
}

void UntracedRanges::Entry::settle(const Analyzer& analyzer, Nanos limit) {
  std::vector<Stretch> due = times.take(limit);
  std::erase_if(earlier, [&](const Stretch& stretch) {
    if (stretch.end <= limit) due.push_back(stretch);
    return stretch.end <= limit;
  });
  sums.add(analyzer, due);
}

void UntracedRanges::add(const Batch& batch, Nanos from, Nanos to) {
  traced_ |= std::ranges::count(batch.all<Evidence>(), Clue::tracing, &Evidence::clue) > 0;
  if (traced_) return names_.clear(), entries_.clear();
  for (const Name& name : batch.all<Name>()) {
    if (name.parent == 0) names_[name.id] = name.text;
  }
  for (const Range& range : batch.all<Range>()) {
    const auto name = names_.find(range.name);
    if (name == names_.end() || range.end < from || range.start > to) continue;
    Entry& entry = entries_[{range.pid, name->second}];
    entry.too_long |= range.end - range.start > kLongestStretch;
    if (!entry.too_long) entry.add(std::max(range.start, from), std::min(range.end, to));
  }
}

void UntracedRanges::settle(const Analyzer& analyzer, Nanos limit) {
  for (auto& [key, entry] : entries_) entry.settle(analyzer, limit);
}

void UntracedRanges::describe(const Analyzer& analyzer, Summary& summary) const {
  for (WorkSummary& row : summary.ranges) {
    const auto entry = entries_.find({row.pid, row.full_name});
    if (entry == entries_.end()) continue;
    if (entry->second.too_long) {
      row.unavailable["activity"] = row.unavailable["energy_j"] =
          "a region of over 4 minutes needs --kernels";
    } else {
      fill(row, entry->second.sums.describe(analyzer, row.name, Timing::wait));
    }
  }
}

}  // namespace gpuscope
