#include "analysis/turns.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gpuscope {
namespace {

// The driver's samples of who is running are worth one independent draw in this time.
constexpr double kTurnSample_s = 1;
constexpr double kOddsOfEqualTurns = 10;
// Joint time takes in some of the time around it, in which one tenant worked alone.
constexpr double kEqualTurnsDeviation = 0.05;
constexpr int kSteps = 40;
// The part of the busy time that is left after switching between contexts.
constexpr std::array kEfficiencies{0.88, 0.94, 1.0};

constexpr std::array kUnits{Share::sm,   Share::tensor,  Share::fp32, Share::fp64,
                            Share::fp16, Share::integer, Share::dram};
// How far a unit's use may be from what was seen alone: as a part of that, and at least.
constexpr double kUseDeviation = 0.06;
constexpr double kFaintUse = 0.004;
// Most work leaves most units all but idle, though seldom the SMs.
constexpr double kChanceUnused = 0.5;
constexpr double kChanceSmsUnused = 0.15;
// A tenant may be doing something else than it did alone.
constexpr double kChanceChanged = 0.1;

double density(double value, double deviation) {
  return std::exp(-square(value / deviation) / 2) / (deviation * std::sqrt(2 * std::numbers::pi));
}

double below(double value, double deviation) {
  return std::erfc(-value / deviation / std::numbers::sqrt2) / 2;
}

/// One unit's use for each second of busy time: jointly, and by each tenant alone where that is known.
struct Use {
  double joint = 0;
  double chance_unused = 0;
  std::array<Maybe, 2> alone;
  double deviation = kUseDeviation;

  double likelihood(std::array<double, 2> running) const {
    double expected = 0, unknown = 0;
    for (const int i : {0, 1}) {
      if (alone[i]) {
        expected += running[i] * *alone[i];
      } else {
        unknown = running[i];
      }
    }
    const double rest = joint - expected, spread = std::hypot(deviation * expected, kFaintUse);
    if (unknown == 0) return density(rest, spread);
    return chance_unused * density(rest, spread) +
           (1 - chance_unused) * (below(rest, spread) - below(rest - unknown, spread)) / unknown;
  }
  double likelihood_of_any() const {
    return square(chance_unused) * density(joint, kFaintUse) + 1 - square(chance_unused);
  }
};

std::vector<Use> uses_of(const PhaseTally& joint, const std::array<Tenant*, 2>& tenants) {
  std::vector<Use> uses;
  const double busy = joint.activity[Share::busy].value().value_or(0);
  for (const Share unit : kUnits) {
    if (busy <= 0 || joint.activity[unit].seconds <= 0) continue;
    Use use{*joint.activity[unit].value() / busy, unit == Share::sm ? kChanceSmsUnused : kChanceUnused};
    for (const int i : {0, 1}) {
      const Solo& solo = tenants[i]->solo;
      use.alone[i] = solo.use(unit);
      // Memory keeps its own clock.
      if (use.alone[i] && unit == Share::dram) use.deviation += std::abs(std::log(solo.speed_up(joint)));
    }
    const bool idle = std::max({use.joint, use.alone[0].value_or(0), use.alone[1].value_or(0)}) < kFaintUse;
    if ((use.alone[0] || use.alone[1]) && !idle) uses.push_back(use);
  }
  return uses;
}

struct Moments {
  double weight = 0, sum = 0, squares = 0;

  void add(double value, double by) { weight += by, sum += by * value, squares += by * square(value); }
  double mean() const { return sum / weight; }
  double deviation() const { return std::sqrt(std::max(0.0, squares / weight - square(mean()))); }
};

}  // namespace

void weigh_turns(const PhaseTally& joint, Tenant& first, Tenant& second, EqualTurns equal_turns) {
  if (first.share_s <= 0 || second.share_s <= 0) return;
  const std::array tenants{&first, &second};
  const std::vector<Use> uses = uses_of(joint, tenants);
  if (uses.empty() && equal_turns == EqualTurns::unassumed) return;
  const double both_s = first.share_s + second.share_s, seen = first.share_s / both_s;
  const double doubt = std::min(0.3, 0.5 * std::sqrt(kTurnSample_s / joint.seconds));
  double if_changed = kChanceChanged;
  for (const Use& use : uses) if_changed *= use.likelihood_of_any();

  std::array<Moments, 2> running;
  const auto consider = [&](double part, double prior) {
    for (const double efficiency : kEfficiencies) {
      const std::array times{efficiency * part, efficiency * (1 - part)};
      double likelihood = 1 - kChanceChanged;
      for (const Use& use : uses) likelihood *= use.likelihood(times);
      for (const int i : {0, 1}) running[i].add(times[i], prior * (likelihood + if_changed));
    }
  };
  const double spread = 2 * std::sqrt(seen * (1 - seen)) * doubt;
  const double low = std::max(0.0, seen - 3 * spread),
               step = (std::min(1.0, seen + 3 * spread) - low) / kSteps;
  for (int i = 0; i < kSteps; ++i) {
    const double part = low + (i + 0.5) * step;
    consider(part, step * density(part - seen, spread));
  }
  if (equal_turns == EqualTurns::likely && joint.activity[Share::busy].value() > 0.95) {
    for (int i = -5; i <= 5; ++i) {
      const double part = 0.5 + i * kEqualTurnsDeviation / 2;
      consider(part, kOddsOfEqualTurns * density(i, 2) * density(seen - part, doubt));
    }
  }
  if (!(running[0].weight > 0)) return;

  const double efficiency = running[0].mean() + running[1].mean();
  for (const int i : {0, 1}) {
    tenants[i]->share_s = both_s * running[i].mean() / efficiency;
    tenants[i]->share_deviation = running[i].deviation() / running[i].mean();
    tenants[i]->efficiency = efficiency;
  }
}

}  // namespace gpuscope
