#include "analysis/sharing.h"

#include <algorithm>
#include <cmath>

namespace gpuscope {
namespace {

// How far a tenant's joint behaviour may differ from its solo behaviour, as one standard deviation.
constexpr double kSoloDeviation = 0.06;
// Watts follow the clock to this power, since the voltage goes with it. A kernel that is held to the power
// cap alone draws more when it has only a time slice.
constexpr double kClockExponent = 2;
constexpr double kExponentDeviation = 0.5;
// Activity is stamped up to 100 ms off, so about this much of the time alone goes with the wrong power.
constexpr double kMisaligned_s = 0.06;
// How far one kernel's watts for each active SM may be from another's.
constexpr double kIntensityDeviation = 1;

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
  const Maybe use = tenant.solo.use(share);
  if (!use) return {share_s / 2, share_s / 2};
  const double expected = share_s * tenant.efficiency * *use;
  return {expected, std::hypot(kSoloDeviation, tenant.share_deviation) * expected + 0.001 * share_s};
}

}  // namespace

void Solo::add(const PhaseTally& phase, double work_joules) {
  // Power readings reach nearer to the end of a run than activity readings do.
  if (phase.activity[Share::busy].seconds <= 0) return;
  const double busy = *phase.activity[Share::busy].value() * phase.seconds;
  busy_s += busy;
  work_j += work_joules;
  clock_mhz.add(phase.clock_mhz.value(), busy);
  for (const Share share : every<Share>()) activity[share] += phase.activity[share];
}

Maybe Solo::use(Share share) const {
  const Maybe mean = activity[share].value();
  return known() && mean ? Maybe(*mean / *activity[Share::busy].value()) : std::nullopt;
}

double Solo::speed_up(const PhaseTally& joint) const {
  const Maybe alone = clock_mhz.value(), together = joint.clock_mhz.value();
  return alone > 0 && together > 0 ? *together / *alone : 1;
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
      const double speed_up = solo.speed_up(joint);
      const double watts = std::max(0.0, solo.work_j / solo.busy_s) * std::pow(speed_up, kClockExponent);
      const double mean = time_s * tenants[i].efficiency * watts;
      const double deviation =
          std::hypot(kSoloDeviation + kMisaligned_s / solo.busy_s, kExponentDeviation * std::log(speed_up),
                     tenants[i].share_deviation);
      claims.push_back({mean, mean * deviation + 0.003 * std::abs(work_j)});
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
