#include "analysis/energy_split.h"

#include <cmath>

#include "analysis/turns.h"

namespace gpuscope {
namespace {

// A split of joint work that is less sure than this, as a fraction of that work, is not given.
constexpr double kWidestSplit = 0.5;
// How far a sensor's time constant may be from the one assumed.
constexpr double kAveragingError = 0.2;

/// Joules as a sum of measurements and levels, so that a level's error cancels where the level does.
struct Joules {
  double value = 0;
  double variance = 0;
  EnumMap<LevelKind, double> level_error;
  EnumMap<LevelKind, double> level_seconds;
  bool unknown = false;
  double measured_s = 0;
  double undone_j = 0;

  Joules& add(const Joules& other, double factor) {
    value += factor * other.value;
    variance += square(factor) * other.variance;
    for (const LevelKind kind : every<LevelKind>()) {
      level_error[kind] += factor * other.level_error[kind];
      level_seconds[kind] += factor * other.level_seconds[kind];
    }
    unknown |= other.unknown;
    measured_s += factor * other.measured_s;
    undone_j += factor * other.undone_j;
    return *this;
  }
  Joules& operator+=(const Joules& other) { return add(other, 1); }
  Joules operator+(const Joules& other) const { return Joules(*this).add(other, 1); }
  Joules operator-(const Joules& other) const { return Joules(*this).add(other, -1); }
  Joules operator*(double factor) const { return Joules().add(*this, factor); }

  MaybeEstimate resolve(const SplitBasis& basis) const {
    double error = square(kZ95) * variance + square(basis.gain.error * value);
    // A steady load is rounded the same way every time, so the sensor's resolution does not average out.
    const double rounding = square(kZ95 * basis.step_w) / 12;
    error += rounding * square(measured_s) + square(kAveragingError * undone_j);
    if (std::abs(measured_s) > 1e-9) error += 2 * rounding * square(basis.averaging_s);
    for (const LevelKind kind : every<LevelKind>()) {
      if (std::abs(level_seconds[kind]) > 1e-9 && !basis.levels[kind]) return std::nullopt;
      error += square(level_error[kind]) + rounding * square(level_seconds[kind]);
    }
    if (unknown) return std::nullopt;
    return Estimate{value * basis.gain.value, std::sqrt(error)};
  }
};

Joules measured(const PhaseTally& phase) {
  return {phase.power.sum, phase.variance, {}, {}, false, phase.power.seconds, phase.undone_j};
}

Joules at_level(LevelKind kind, const PhaseTally& phase, const SplitBasis& basis) {
  Joules joules;
  joules.level_seconds[kind] = phase.power.seconds;
  if (const std::optional<Level>& level = basis.levels[kind]) {
    const Estimate watts = level->at(phase.temperature_c.value());
    joules.value = watts.value * phase.power.seconds;
    joules.level_error[kind] = watts.error * phase.power.seconds;
  }
  return joules;
}

Joules profiler_extra(const PhaseTally& phase, const SplitBasis& basis) {
  if (phase.profiled_s <= 0) return {};
  return (at_level(LevelKind::profiled, phase, basis) - at_level(LevelKind::open, phase, basis)) *
         (phase.profiled_s / phase.seconds);
}

Joules above_context(const PhaseTally& phase, const SplitBasis& basis) {
  return measured(phase) - at_level(LevelKind::open, phase, basis) - profiler_extra(phase, basis);
}

Solo solo_of(const PhaseTally& phase, const SplitBasis& basis) {
  Solo solo;
  solo.add(phase, work_above_context(phase, basis).value_or(0));
  return solo;
}

struct Ledger {
  EnumMap<Part, Joules> parts;
  Joules added_context;
};

void book_joint_work(const PhaseTally& phase, const SplitBasis& basis, Ledger& ledger) {
  const Joules work = above_context(phase, basis);
  const Estimate own = own_portion(phase, basis).work_j;
  const double size = std::abs(work.value * basis.gain.value);
  const bool negligible = size < 0.02 * ledger.parts[Part::idle].value;
  if (!work.resolve(basis) || (own.error > kWidestSplit * size && !negligible)) {
    ledger.parts[Part::work].unknown = ledger.parts[Part::others].unknown = true;
    return;
  }
  const double fraction = size > 0 ? std::min(1.0, std::abs(own.value) / size) : 0;
  const Joules doubt{0, square(own.error / kZ95), {}, {}, false};
  ledger.parts[Part::work] += work * fraction + doubt;
  ledger.parts[Part::others] += work * (1 - fraction) + doubt;
}

void book(Phase kind, const PhaseTally& phase, const SplitBasis& basis, Ledger& ledger) {
  if (kind == Phase::vacant) {
    ledger.parts[Part::idle] += measured(phase);
    return;
  }
  const Joules idle = at_level(LevelKind::idle, phase, basis);
  ledger.parts[Part::idle] += idle;
  if (kind == Phase::unclear) return;

  const bool quiet = kind == Phase::own_edge || kind == Phase::own_idle || kind == Phase::others_idle;
  // While a context is being made the board is between levels, and so is the profiler's extra.
  const Joules profiler = profiler_extra(phase, basis) * (kind == Phase::own_edge ? 0.25 : 1);
  const Joules context =
      (quiet ? measured(phase) - profiler : at_level(LevelKind::open, phase, basis)) - idle;
  ledger.parts[Part::profiler] += profiler;
  ledger.parts[Part::context] += context;
  if (kind == Phase::own_edge || kind == Phase::own_idle || kind == Phase::own_work)
    ledger.added_context += context;
  if (kind == Phase::own_work || kind == Phase::own_work_beside)
    ledger.parts[Part::work] += above_context(phase, basis);
  if (kind == Phase::others_work) ledger.parts[Part::others] += above_context(phase, basis);
  if (kind == Phase::joint_work) book_joint_work(phase, basis, ledger);
}

Ledger book_gpu(const Tally& tally, const SplitBasis& basis) {
  Ledger ledger;
  for (const Phase kind : every<Phase>()) {
    if (tally.phases[kind].power.seconds > 0) book(kind, tally.phases[kind], basis, ledger);
  }
  // What was drawn in unclear time may have been ours: a little widens the error, more leaves work unknown.
  const PhaseTally& unclear = tally.phases[Phase::unclear];
  if (unclear.power.seconds > 0) {
    const double doubt = (measured(unclear) - at_level(LevelKind::idle, unclear, basis)).value;
    ledger.parts[Part::work].variance += square(doubt / kZ95);
    if (unclear.seconds > 0.25 * tally.whole().seconds) {
      for (const Part part : {Part::context, Part::work, Part::others}) ledger.parts[part].unknown = true;
    }
  }
  return ledger;
}

// With one sensor for CPU and GPU alike, all that rises above idle is work.
Ledger book_whole_board(const PhaseTally& whole, const SplitBasis& basis) {
  Ledger ledger;
  ledger.parts[Part::idle] = at_level(LevelKind::idle, whole, basis);
  ledger.parts[Part::work] = measured(whole) - ledger.parts[Part::idle];
  return ledger;
}

}  // namespace

Maybe work_above_context(const PhaseTally& phase, const SplitBasis& basis) {
  const MaybeEstimate work = above_context(phase, basis).resolve(basis);
  return work ? Maybe(work->value) : std::nullopt;
}

Portion own_portion(const PhaseTally& joint, const SplitBasis& basis) {
  std::array<Tenant, 2> tenants{
      Tenant{joint.own_share_s, solo_of(basis.seen->sum({Phase::own_work, Phase::own_work_beside}), basis)},
      Tenant{joint.others_share_s, solo_of(basis.seen->phases[Phase::others_work], basis)}};
  weigh_turns(joint, tenants[0], tenants[1], EqualTurns::likely);
  return divide(joint, work_above_context(joint, basis).value_or(0), tenants).front();
}

EnergySplit split_energy(const Tally& tally, const SplitBasis& basis) {
  const PhaseTally whole = tally.whole();
  EnergySplit split;
  if (whole.power.seconds <= 0) return split;
  Ledger ledger = basis.kind == DeviceKind::gpu ? book_gpu(tally, basis) : book_whole_board(whole, basis);

  // Noise can put work that adds almost nothing just under zero. The level was then a little too high.
  const Part floor = basis.kind == DeviceKind::gpu ? Part::context : Part::idle;
  for (const Part part : {Part::work, Part::others}) {
    const double below = ledger.parts[part].resolve(basis) ? std::min(0.0, ledger.parts[part].value) : 0;
    ledger.parts[part].value -= below;
    ledger.parts[floor].value += below;
    if (part == Part::work && tally.phases[Phase::own_work].seconds > 0) ledger.added_context.value += below;
  }

  Joules rest = measured(whole);
  split.total = rest.resolve(basis);
  for (const Part part : every<Part>()) {
    if (part == Part::unattributed) continue;
    split.parts[part] = ledger.parts[part].resolve(basis);
    if (split.parts[part]) rest.add(ledger.parts[part], -1);
  }
  const bool all_booked = std::abs(rest.value) <= 1e-9 * std::abs(split.total->value);
  split.parts[Part::unattributed] = all_booked ? Estimate{} : rest.resolve(basis);
  split.added_context = ledger.added_context.resolve(basis);
  split.added = (ledger.parts[Part::work] + ledger.added_context).resolve(basis);
  return split;
}

}  // namespace gpuscope
