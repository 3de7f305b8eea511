#include "analysis/sharing.h"

#include <algorithm>
#include <cmath>

namespace gpuscope {
namespace {

// How far a tenant's joint behaviour may differ from its solo behaviour, as one standard deviation.
constexpr double kSoloDeviation = 0.06;
// At the power cap a kernel ran at lower clocks and voltage, so it draws more when it has only a time slice.
constexpr double kCappedFactor = 1.3;
constexpr double kCappedDeviation = 0.25;
// How far one kernel's watts for each active SM may be from another's.
constexpr double kIntensityDeviation = 1;

// The driver's samples of who is running are worth one independent draw in this time.
constexpr double kTurnSample_s = 1;
constexpr double kOddsOfEqualTurns = 5;

struct Claim {
  double mean = 0;
  double deviation = 0;
};

/// The claims, given that they add up to `total` and none is negative.
std::vector<Estimate> reconcile(const std::vector<Claim>& claims, double total) {
  double claimed = 0, variance = 1e-18;
  for (const Claim& claim : claims) {
    claimed += claim.mean;
    variance += square(claim.deviation);
  }
  // Claims that miss the total by more than they allow for were too sure of themselves.
  const double surprise = std::max(1.0, std::abs(total - claimed) / std::sqrt(variance));
  std::vector<Estimate> parts;
  double sum = 0;
  for (const Claim& claim : claims) {
    const double weight = square(claim.deviation) / variance;
    parts.push_back({std::max(0.0, claim.mean + weight * (total - claimed)),
                     kZ95 * surprise * claim.deviation * std::sqrt(std::max(0.0, 1 - weight))});
    sum += parts.back().value;
  }
  for (Estimate& part : parts) part.value = sum > 0 ? part.value * total / sum : total / parts.size();
  return parts;
}

Claim activity_claim(const Tenant& tenant, double share_s, Share share) {
  if (share == Share::busy) return {share_s, 0.02 * share_s};
  if (!tenant.solo.known()) return {share_s / 2, share_s / 2};
  const double expected = share_s * tenant.solo.activity[share].sum / tenant.solo.busy_s;
  return {expected, std::hypot(kSoloDeviation, tenant.share_deviation) * expected + 0.001 * share_s};
}

}  // namespace

void Solo::add(const PhaseTally& phase, double work_joules) {
  busy_s += phase.activity[Share::busy].sum;
  work_j += work_joules;
  capped_s += phase.capped_s;
  for (const Share share : every<Share>()) activity[share] += phase.activity[share];
}

void weigh_turns(const PhaseTally& joint, Tenant& first, Tenant& second) {
  const double both_s = first.share_s + second.share_s;
  if (first.share_s <= 0 || second.share_s <= 0) return;
  const double seen = first.share_s / both_s;
  const double doubt = std::min(0.3, 0.5 * std::sqrt(kTurnSample_s / joint.seconds));
  const double likelihood = std::exp(-square((seen - 0.5) / doubt) / 2) / (doubt * std::sqrt(2 * M_PI));
  const double odds = joint.activity[Share::busy].value() > 0.95 ? kOddsOfEqualTurns * likelihood : 0;
  const double equal = odds / (1 + odds);
  const double part = equal * 0.5 + (1 - equal) * seen;
  const double deviation =
      std::sqrt((1 - equal) * (4 * seen * (1 - seen) * square(doubt) + equal * square(seen - 0.5)));
  first.share_s = both_s * part, first.share_deviation = deviation / part;
  second.share_s = both_s * (1 - part), second.share_deviation = deviation / (1 - part);
}

std::vector<Portion> divide(const PhaseTally& joint, double work_j, std::span<const Tenant> tenants) {
  // The driver's time shares are rounded, and leave out switching, so scale them to the busy time.
  double shares_s = 0;
  for (const Tenant& tenant : tenants) shares_s += tenant.share_s;
  const double busy_s = joint.activity[Share::busy].seconds > 0 ? joint.activity[Share::busy].sum : shares_s;
  const auto time_of = [&](const Tenant& tenant) {
    return shares_s > 0 ? tenant.share_s * busy_s / shares_s : busy_s / tenants.size();
  };
  const bool separable =
      std::ranges::count_if(tenants, [](const Tenant& t) { return t.share_s > 0 && !t.solo.known(); }) <= 1;

  std::vector<Portion> portions(tenants.size());
  std::vector<Estimate> sm_s;
  for (const Share share : every<Share>()) {
    if (joint.activity[share].seconds <= 0) continue;
    std::vector<Claim> claims;
    for (const Tenant& tenant : tenants) claims.push_back(activity_claim(tenant, time_of(tenant), share));
    const std::vector<Estimate> parts = reconcile(claims, joint.activity[share].sum);
    if (share == Share::sm) sm_s = parts;
    if (!separable && share != Share::busy) continue;
    for (size_t i = 0; i < tenants.size(); ++i) portions[i].activity_s[share] = parts[i].value;
  }

  std::vector<Claim> claims;
  for (size_t i = 0; i < tenants.size(); ++i) {
    const Solo& solo = tenants[i].solo;
    const double time_s = time_of(tenants[i]);
    if (solo.known()) {
      const double capped = std::min(1.0, solo.capped_s / solo.busy_s);
      const double mean =
          std::max(0.0, time_s * solo.work_j / solo.busy_s) * (1 + capped * (kCappedFactor - 1));
      claims.push_back(
          {mean, mean * std::hypot(kSoloDeviation + capped * kCappedDeviation, tenants[i].share_deviation) +
                     0.003 * std::abs(work_j)});
      continue;
    }
    // Never seen alone: about its part of the SM activity, if that is known, or else of the time.
    const double all_sm_s = joint.activity[Share::sm].sum;
    const Estimate part = !separable || sm_s.empty() || all_sm_s <= 0
                              ? Estimate{time_s / std::max(busy_s, 1e-9), 0}
                              : Estimate{sm_s[i].value / all_sm_s, sm_s[i].error / all_sm_s};
    claims.push_back({std::abs(work_j) * part.value,
                      std::abs(work_j) * std::hypot(kIntensityDeviation * part.value, part.error / kZ95)});
  }
  const std::vector<Estimate> parts = reconcile(claims, work_j);
  for (size_t i = 0; i < tenants.size(); ++i) portions[i].work_j = parts[i];
  return portions;
}

}  // namespace gpuscope
