#include "analysis/process_ledger.h"

#include <algorithm>
#include <cmath>

#include "analysis/turns.h"

namespace gpuscope {
namespace {

constexpr double kRecent_s = 0.5;

void fade_and_add(Mean& mean, Maybe sum, double seconds) {
  const double kept = std::exp(-seconds / kRecent_s);
  mean = sum ? Mean{mean.sum * kept + *sum, mean.seconds * kept + seconds} : Mean{};
}

}  // namespace

void ProcessLedger::credit(Account& account, const PhaseTally& whole, const Portion& portion,
                           MaybeEstimate joules) {
  ProcessFigures& figures = account.figures;
  figures.idle_s =
      portion.activity_s[Share::busy] > 0.003 * whole.seconds ? 0 : figures.idle_s + whole.seconds;
  for (const Share share : every<Share>()) {
    const Maybe seconds = portion.activity_s[share];
    if (seconds) figures.activity_s[share] = figures.activity_s[share].value_or(0) + *seconds;
    fade_and_add(account.recent_activity[share], seconds, whole.seconds);
  }
  fade_and_add(account.recent_power, joules ? Maybe(joules->value) : std::nullopt, whole.seconds);
  if (joules) {
    const Estimate before = figures.joules.value_or(Estimate{});
    figures.joules = {before.value + joules->value, before.error + joules->error};
  }
}

void ProcessLedger::add(const Tally& slice, const Census& census, const SplitBasis& basis) {
  const std::vector<ProcessReading>& present = census.processes;
  std::map<int, Account> staying;
  for (const ProcessReading& process : present) {
    if (auto node = accounts_.extract(process.pid)) staying.insert(std::move(node));
  }
  accounts_ = std::move(staying);
  if (present.empty()) return;

  const PhaseTally whole = slice.whole();
  const bool alone = present.size() == 1 && !census.hidden_tenant;
  const bool quiet = whole.activity[Share::busy].value().value_or(1) < 0.003;
  const bool attributable =
      alone || quiet || std::ranges::any_of(present, [](const auto& p) { return p.share > 0; });
  std::vector<Tenant> tenants;
  double listed_s = 0;
  for (const ProcessReading& process : present) {
    tenants.push_back(
        {alone ? whole.seconds : process.share.value_or(0) * whole.seconds, accounts_[process.pid].solo});
    listed_s += tenants.back().share_s;
  }
  if (census.hidden_tenant)
    tenants.push_back({std::max(0.0, whole.activity[Share::busy].sum - listed_s), {}});

  // Whatever is above the idle board and is not work is the open context, which its holders share equally.
  const EnergySplit split = split_energy(slice, basis);
  const MaybeEstimate idle = split.parts[Part::idle];
  const MaybeEstimate profiler = split.parts[Part::profiler];
  const double above_idle =
      idle && profiler ? std::max(0.0, split.total->value - idle->value - profiler->value) : 0;
  const Maybe above_context = work_above_context(whole, basis);
  const double work =
      quiet ? 0 : std::clamp(above_context.value_or(above_idle), 0.0, idle ? above_idle : 1e18);
  const double context = idle ? (above_idle - work) / tenants.size() : 0;
  const bool energy_known = split.total && ((idle && profiler) || above_context);

  std::vector<Tenant*> workers;
  for (Tenant& tenant : tenants) {
    if (tenant.share_s > 0) workers.push_back(&tenant);
  }
  if (workers.size() == 2) weigh_turns(whole, *workers[0], *workers[1], EqualTurns::unassumed);
  const std::vector<Portion> portions = divide(whole, work, tenants);
  for (size_t i = 0; i < present.size(); ++i) {
    Account& account = accounts_[present[i].pid];
    account.figures.device = present[i].device;
    account.figures.identity.pid = present[i].pid;
    account.figures.foreign = present[i].owner == Owner::foreign;
    account.figures.memory_bytes = present[i].memory_bytes;
    if (workers.size() == 1 && tenants[i].share_s > 0) account.solo.add(whole, work);
    MaybeEstimate joules;
    // Without the idle level, the cost of only holding a context is unknown, not zero.
    if (energy_known && attributable && (idle || (!quiet && tenants[i].share_s > 0))) {
      const double level_error = idle ? idle->error / tenants.size() : 0;
      joules = {portions[i].work_j.value + context, portions[i].work_j.error + level_error};
    }
    credit(account, whole, attributable ? portions[i] : Portion{}, joules);
  }
}

std::vector<ProcessFigures> ProcessLedger::figures() const {
  std::vector<ProcessFigures> all;
  for (const auto& [pid, account] : accounts_) {
    ProcessFigures& figures = all.emplace_back(account.figures);
    figures.activity = mean_activity(account.recent_activity);
    figures.watts = account.recent_power.value();
    derive_cuda_cores(figures.activity_s);
  }
  return all;
}

}  // namespace gpuscope
