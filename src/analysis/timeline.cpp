#include "analysis/timeline.h"

#include <algorithm>
#include <utility>

namespace gpuscope {
namespace {

constexpr size_t kStepsInAll = 32768;
constexpr size_t kMostSteps = 8192;
constexpr size_t kFewestSteps = 64;

}  // namespace

void Timeline::Step::absorb(const Step& other) {
  tally += other.tally;
  for (const Share share : every<Share>()) keep_peak(peak_activity[share], other.peak_activity[share]);
  keep_peak(peak_temperature_c, other.peak_temperature_c);
  if (!lowest_clock_mhz || (other.lowest_clock_mhz && other.lowest_clock_mhz < lowest_clock_mhz)) {
    lowest_clock_mhz = other.lowest_clock_mhz;
  }
}

// A slice that ends beyond the step stands alone, so a long gap in the readings stays a gap.
void Timeline::append(std::vector<Step>& steps, const Step& step) {
  if (steps.empty() ||
      (steps.back().tally.start - origin_) / grain_ != (step.tally.end - 1 - origin_) / grain_) {
    return steps.push_back(step);
  }
  steps.back().absorb(step);
}

void Timeline::add(int device, const Tally& slice) {
  if (origin_ == kNever) origin_ = slice.start;
  const PhaseTally whole = slice.whole();
  std::vector<Step>& steps = steps_[device];
  append(steps, {slice, mean_activity(whole.activity), whole.clock_mhz.value(), whole.temperature_c.value()});
  while (steps.size() > std::clamp(kStepsInAll / steps_.size(), kFewestSteps, kMostSteps)) {
    grain_ *= 2;
    reduced_ = true;
    for (auto& [id, list] : steps_) {
      for (const Step& step : std::exchange(list, {})) append(list, step);
    }
  }
}

std::vector<TimelinePoint> Timeline::points(int device, const Analyzer& analyzer) const {
  std::vector<TimelinePoint> points;
  const auto steps = steps_.find(device);
  if (steps == steps_.end()) return points;
  for (const Step& step : steps->second) {
    const Tally& tally = step.tally;
    const PhaseTally whole = tally.whole();
    const EnergySplit split = analyzer.split(device, tally);
    const auto watts = [&](const MaybeEstimate& joules) {
      return joules ? Maybe(joules->value / whole.power.seconds) : std::nullopt;
    };
    TimelinePoint point{.start_s = to_seconds(tally.start - analyzer.start()),
                        .end_s = to_seconds(tally.end - analyzer.start()),
                        .activity = mean_activity(whole.activity),
                        .peak_activity = step.peak_activity,
                        .mean_w = watts(split.total),
                        .peak_w = std::max(tally.peak_w, watts(split.total)),
                        .clock_mhz = whole.clock_mhz.value(),
                        .lowest_clock_mhz = step.lowest_clock_mhz,
                        .memory_clock_mhz = tally.memory_clock_mhz.value(),
                        .peak_temperature_c = step.peak_temperature_c,
                        .peak_memory_bytes = tally.peak_memory_bytes,
                        .peak_own_memory_bytes = tally.peak_own_memory_bytes};
    for (const Part part : every<Part>()) point.watts[part] = watts(split.parts[part]);
    points.push_back(point);
  }
  return points;
}

}  // namespace gpuscope
