#include "analysis/steady_level.h"

#include <cmath>
#include <numeric>

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr double kMostBusy = 0.02;
// The halves of a steady stretch differ by no more than this fraction.
constexpr double kMostDrift = 0.02;

Tally sum_of(std::span<const Tally> slices) {
  return std::accumulate(slices.begin(), slices.end(), Tally(),
                         [](Tally sum, const Tally& slice) { return sum += slice; });
}

}  // namespace

std::string disturbance(std::span<const Tally> slices, LevelKind kind, bool only_graphics) {
  const Tally sum = sum_of(slices);
  const double busy = sum.whole().activity[Share::busy].value().value_or(0);
  if (busy > kMostBusy) return format("it is in use ({:.0f}% busy)", 100 * busy);
  if (kind == LevelKind::idle && !only_graphics &&
      sum.sum({Phase::others_idle, Phase::others_work}).seconds > 0) {
    return "it is in use (a process holds a context)";
  }
  return "";
}

Result<Level> steady_level(std::span<const Tally> slices, LevelKind kind) {
  const Maybe early = sum_of(slices.first(slices.size() / 2)).whole().power.value();
  const Maybe late = sum_of(slices.subspan(slices.size() / 2)).whole().power.value();
  LevelTracker tracker;
  for (const Tally& slice : slices) {
    const PhaseTally whole = slice.whole();
    tracker.add(kind, whole.power, whole.temperature_c.value(), true, false);
  }
  const std::optional<Level> level = tracker.levels()[kind];
  if (!early || !late || !level) return failure("it gives no power readings");
  if (std::abs(*early - *late) > kMostDrift * *late) {
    return failure(format("its power did not settle ({:.1f} W, then {:.1f} W)", *early, *late));
  }
  return *level;
}

}  // namespace gpuscope
