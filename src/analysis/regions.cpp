#include "analysis/regions.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/combine.h"

namespace gpuscope {
namespace {

// Frequent regions are cut after this long, so that their totals keep up.
constexpr Nanos kRestartAfter = kSecond;
// Under this, fitting a burst to the power readings only magnifies their noise.
constexpr Nanos kShortestBurst = kMillisecond;
// Reaches past the activity readings that straddle a region's ends.
constexpr Nanos kSurroundings = 200 * kMillisecond;

/// A reading that straddles an end misplaces at most a quarter of its length, and there are two ends. The
/// driver's own readings may also be stamped half their length early.
double straddle_s(const PhaseTally& whole) {
  if (whole.profiled_s > 0) return std::min(whole.seconds, 0.005);
  return std::min(whole.seconds, whole.activity[Share::sm].seconds > 0 ? 0.1 : 1);
}

/// Activity readings smear a short burst over its surroundings. Power readings are finer, so where they
/// show that the work nearby was all done inside, its activity is moved back there.
/// Returns the activity seconds that remain in doubt.
double sharpen_activity(const Analyzer& analyzer, int device, Tally& inside) {
  const Tally around = analyzer.measure(device, inside.start - kSurroundings, inside.end + kSurroundings);
  const PhaseTally near = around.whole();
  const PhaseTally whole = inside.whole();
  const double doubt_s = std::min(straddle_s(whole), near.activity[Share::busy].sum);
  const MaybeEstimate work = analyzer.split(device, inside).parts[Part::work];
  const MaybeEstimate work_near = analyzer.split(device, around).parts[Part::work];
  if (!work || !work_near || work->value <= work->error || work->value < 0.8 * work_near->value ||
      near.activity[Share::busy].sum > 1.1 * whole.seconds) {
    return doubt_s;
  }
  const double outside = std::abs(1 - work->value / work_near->value);
  if (outside * near.activity[Share::busy].sum > doubt_s) return doubt_s;
  for (const Share share : every<Share>()) {
    if (whole.activity[share].seconds <= 0) continue;
    const double mean = std::min(1.0, near.activity[share].sum / whole.activity[share].seconds);
    for (PhaseTally& phase : inside.phases.values)
      phase.activity[share].sum = mean * phase.activity[share].seconds;
  }
  return std::min(doubt_s, (outside + 0.05) * near.activity[Share::busy].sum);
}

void keep_part(EnergySplit& energy, double fraction, double doubt_j) {
  const auto keep = [&](MaybeEstimate& joules, double doubt) {
    if (joules) joules = {joules->value * fraction, joules->error * fraction + doubt};
  };
  keep(energy.total, doubt_j);
  keep(energy.added, doubt_j);
  keep(energy.added_context, 0);
  for (const Part part : every<Part>()) keep(energy.parts[part], part == Part::work ? doubt_j : 0);
}

}  // namespace

void RegionTimes::enter(Nanos time) {
  if (open_++ > 0) return;
  if (!stretches_.empty()) {
    Stretch& last = stretches_.back();
    time = std::max(time, last.end);
    if (time - last.end < kUnseenGap && time - last.start < kRestartAfter) {
      last.gaps += time - last.end;
      last.end = time;
      return;
    }
  }
  stretches_.push_back({time, time});
}

void RegionTimes::leave(Nanos time) {
  Stretch& last = stretches_.back();
  time = last.end = std::max(time, last.end);
  ++last.count;
  if (--open_ > 0 && time - last.start >= kRestartAfter) stretches_.push_back({time, time});
}

std::vector<Stretch> RegionTimes::take(Nanos limit) {
  const auto unfinished = std::find_if(stretches_.begin(), stretches_.end() - (open_ > 0),
                                       [&](const Stretch& stretch) { return stretch.end > limit; });
  std::vector<Stretch> over(stretches_.begin(), unfinished);
  stretches_.erase(stretches_.begin(), unfinished);
  if (open_ > 0 && stretches_.size() == 1 && limit - stretches_.front().start > kLongestStretch) {
    over.push_back(std::exchange(stretches_.front(), {limit, limit}));
    over.back().end = limit;
  }
  return over;
}

void RegionSums::add(const Analyzer& analyzer, int device, const Stretch& stretch) {
  const Nanos length = std::max(kShortestBurst, stretch.end - stretch.start);
  const double fraction = static_cast<double>(stretch.end - stretch.start - stretch.gaps) / length;
  // Power and activity in the gaps may have been anything from nothing to twice the mean.
  const double doubt = std::min(fraction, 1 - fraction);
  Tally tally = analyzer.measure(device, stretch.start, stretch.start + length);
  DeviceSums& sums = devices_[device];
  sums.activity_doubt_s += fraction * sharpen_activity(analyzer, device, tally);
  const PhaseTally whole = tally.whole();
  sums.activity_doubt_s += doubt * whole.activity[Share::busy].sum;
  sums.inside_j += fraction * whole.power.sum;
  sums.gap_doubt_j += doubt * whole.power.sum;
  sums.tally += tally;
}

void RegionSums::add(const Analyzer& analyzer, const std::vector<Stretch>& stretches) {
  if (stretches.empty()) return;
  const std::vector<Device> devices = analyzer.devices();
  for (const Stretch& stretch : stretches) {
    count_ += stretch.count;
    time_ += stretch.end - stretch.start - stretch.gaps;
    for (const Device& device : devices) {
      if (device.kind != DeviceKind::domain) add(analyzer, device.id, stretch);
    }
  }
}

RegionSummary RegionSums::describe(const Analyzer& analyzer, std::string name, Timing timing) const {
  RegionSummary summary{std::move(name), timing, count_, to_seconds(time_)};
  for (const auto& [id, sums] : devices_) {
    DeviceSummary figures = analyzer.describe(id, sums.tally);
    const double all_j = sums.tally.whole().power.sum;
    if (all_j > 0) keep_part(figures.energy, sums.inside_j / all_j, sums.gap_doubt_j);
    figures.duration_s = summary.seconds;
    const double error = time_ > 0 ? std::min(1.0, sums.activity_doubt_s / summary.seconds) : 1;
    summary.devices.push_back({std::move(figures), error});
  }
  const auto used = [&](const RegionDevice& device) { return device.figures.used || devices_.size() == 1; };
  if (std::ranges::count_if(summary.devices, used) == 1)
    summary.device = std::ranges::find_if(summary.devices, used)->figures.device.id;
  return summary;
}

std::optional<RegionDevice> choose_devices(const std::vector<RegionDevice>& devices, int id) {
  const bool any_used = std::ranges::any_of(devices, [](const RegionDevice& d) { return d.figures.used; });
  std::vector<DeviceSummary> chosen;
  double error = 0;
  for (const auto& [figures, activity_error] : devices) {
    if (id == kNoDevice ? any_used && !figures.used : figures.device.id != id) continue;
    chosen.push_back(figures);
    error = std::max(error, activity_error);
  }
  if (chosen.empty()) return std::nullopt;
  return RegionDevice{side_by_side(chosen), error};
}

}  // namespace gpuscope
