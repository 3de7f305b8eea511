#include "analysis/trace/energy_model.h"

#include <cmath>

namespace gpuscope {
namespace {

using namespace power_variable;

// These are standard deviations, as fractions of the headroom: the most that work can add to this board.
// They say only that no unit is far from the others, and the run fits the rest.
constexpr double kBetweenUnits = 0.25;
constexpr double kUncounted = 0.08;  // Caches, shared memory and the data itself, for each active SM.
constexpr double kWithoutCounters = 0.3;
constexpr double kAnyKernel = 0.01;
// Cells of one kernel depart from the model alike, to within this part of how far they may.
constexpr double kSameKernel = 0.7;
// The tensor pipe does many times the arithmetic of any other, and in full use passes a card's power limit.
constexpr double kTensorRatio = 2;

// Residuals of neighbouring readings go together, so each reading counts for less than one. Most of that is
// already taken out of the ring's.
constexpr double kNoiseInflation = 2;
constexpr double kRingNoiseInflation = 1.5;
// A kernel's power moves with heat and with what runs around it.
constexpr double kSteadiness = 0.022;
constexpr double kLagDeviation_ms = 0.1;

constexpr std::array kUnits{Share::tensor, Share::fp32,    Share::fp64,
                            Share::fp16,   Share::integer, Share::dram};

int unit(Share share) { return first_unit + static_cast<int>(share); }

void add(TermSum& sum, const Terms& terms, double factor) {
  for (const Term& term : terms) sum.add(term.variable, term.factor * factor);
}

double headroom_of(const DeviceSummary& device) {
  const double most = std::max({device.device.power_limit_w.value_or(0), device.peak_w.value_or(0), 1.0});
  const std::optional<Level>& open = device.levels[LevelKind::open];
  return std::max(0.3 * most, open ? most - open->watts.value : 0.8 * most);
}

}  // namespace

EnergyModel::Expectation EnergyModel::expect(const Cell& cell, const ActivityEstimate& estimate) const {
  const Activity& activity = estimate.activity;
  if (!activity[Share::sm] || !activity[Share::tensor]) {
    const double fill = cell.fill.value().value_or(0.5);
    return {{{full_grid, fill}}, headroom_w_ * (kAnyKernel + kWithoutCounters * std::min(1.0, 2 * fill))};
  }
  // A cycle's energy falls with the voltage that goes with a lower clock. Memory has a clock of its own.
  const double speed = cell.paced_s > 0 ? cell.paced_s / cell.running_s : 1;
  Expectation expected{{{unit(Share::sm), *activity[Share::sm] * speed}}};
  for (const Share share : kUnits) {
    if (activity[share])
      expected.watts.push_back({unit(share), *activity[share] * (share == Share::dram ? 1 / speed : speed)});
  }
  expected.deviation =
      headroom_w_ * std::hypot(kAnyKernel + kUncounted * *activity[Share::sm], estimate.error / kZ95);
  return expected;
}

void EnergyModel::believe_in_levels() {
  Estimate slope{0, 0.01 * headroom_w_};
  for (const auto& [variable, kind] :
       {std::pair(open_level, LevelKind::open), std::pair(profiled_level, LevelKind::profiled)}) {
    // An integrated GPU has no such level: its sensor also covers the CPU, whose load is left to the fit.
    const std::optional<Level>& level = device_.levels[kind];
    if (!level) {
      const std::optional<Level>& idle = device_.levels[LevelKind::idle];
      const double idle_w = idle ? idle->watts.value : 0.15 * headroom_w_;
      beliefs_.push_back({{{variable, 1}}, idle_w + 0.1 * headroom_w_, 0.15 * headroom_w_});
      continue;
    }
    const double warmer = level->temperature_c.value_or(kReferenceCelsius) - kReferenceCelsius;
    beliefs_.push_back(
        {{{variable, 1}, {watts_per_c, warmer}}, level->watts.value, level->watts.error / kZ95 + 1e-3});
    slope = level->temperature_c ? level->watts_per_c : Estimate{};
  }
  beliefs_.push_back({{{watts_per_c, 1}}, slope.value, slope.error / kZ95 + 1e-6});
}

void EnergyModel::believe_in_sensor() {
  beliefs_.push_back({{{ring_lag, 1}}, 0, kLagDeviation_ms});
  beliefs_.push_back({{{no_shape, 1}}, 0, ring_shape::deviation(ring_shape::first_tail)});
  for (int shape = 0; shape < ring_shape::count; ++shape)
    beliefs_.push_back({{{first_ring_shape + shape, 1}}, 0, ring_shape::deviation(shape)});
}

void EnergyModel::believe_in_units() {
  beliefs_.push_back({{{full_grid, 1}}, 0.5 * headroom_w_, 0.5 * headroom_w_});
  beliefs_.push_back({{{any_unit, 1}}, 0.6 * headroom_w_, 0.5 * headroom_w_});
  for (const Share share : every<Share>()) {
    if (std::ranges::count(kUnits, share) > 0) {
      const double ratio = share == Share::tensor ? kTensorRatio : 1;
      beliefs_.push_back({{{unit(share), 1}, {any_unit, -ratio}}, 0, ratio * kBetweenUnits * headroom_w_});
    } else {  // An SM draws something for being awake.
      beliefs_.push_back({{{unit(share), 1}}, 0.1 * headroom_w_, 0.1 * headroom_w_});
    }
  }
}

void EnergyModel::believe_in_slots() {
  const Slots& slots = fit_.slots();
  std::vector<std::vector<CellId>> members(slots.size());
  for (CellId id = 0; id < cells_.size(); ++id) members[slots.of(id)].push_back(id);
  std::map<uint64_t, Belief> first_of_kernel;
  TermSum sum;
  for (int slot = 0; slot < slots.size(); ++slot) {
    Mean deviation{kWithoutCounters * headroom_w_ * 1e-12, 1e-12};
    for (const CellId id : members[slot]) deviation.add(of_cells_[id].deviation, cells_[id].paced_s);
    for (const CellId id : members[slot])
      add(sum, of_cells_[id].watts, cells_[id].paced_s / deviation.seconds);
    slot_seconds_.push_back(deviation.seconds);
    of_slots_.push_back({sum.take(), deviation.sum / deviation.seconds});

    sum.add(first_slot + slot, 1);
    add(sum, of_slots_.back().watts, -1);
    Belief departure{sum.take(), 0, of_slots_.back().deviation};
    if (members[slot].size() == 1) {
      const auto [first, is_first] =
          first_of_kernel.try_emplace(cells_[members[slot][0]].key.kernel(), departure);
      if (!is_first) {
        add(sum, departure.terms, 1);
        add(sum, first->second.terms,
            -std::sqrt(1 - square(kSameKernel)) * departure.deviation / first->second.deviation);
        departure = {sum.take(), 0, kSameKernel * departure.deviation};
      }
    }
    beliefs_.push_back(std::move(departure));
  }
}

// A cell that shares a slot differs from the slot's watts as its expectation does.
Terms EnergyModel::work_of(CellIds ids) const {
  TermSum sum;
  for (const CellId id : ids) {
    const int slot = fit_.slots().of(id);
    const double seconds = cells_[id].paced_s;
    sum.add(first_slot + slot, seconds);
    if (fit_.slots().own(id)) continue;
    add(sum, of_cells_[id].watts, seconds);
    add(sum, of_slots_[slot].watts, -seconds);
  }
  return sum.take();
}

void EnergyModel::solve() {
  std::vector<Limits> limits(first_slot + fit_.slots().size());
  std::fill(limits.begin() + full_grid, limits.end(), Limits{0});
  const double scatter = fit_.regression().solve(beliefs_, limits, 0.03 * headroom_w_).noise;
  const double inflation = fit_.sensor() == Sensor::ring ? kRingNoiseInflation : kNoiseInflation;
  const double noise = fit_.regression().solve(beliefs_, limits, inflation * scatter).noise;
  posterior_ = fit_.regression().solve(beliefs_, limits, inflation * std::max(noise, 0.002 * headroom_w_));
}

EnergyModel::EnergyModel(const PowerFit& fit, const Cells& cells, const ActivityFit::Result& activity,
                         const DeviceSummary& device, bool complete)
    : fit_(fit), cells_(cells), device_(device), headroom_w_(headroom_of(device)) {
  std::vector<CellId> reported;
  for (CellId id = 0; id < cells.size(); ++id) {
    of_cells_.push_back(expect(cells[id], activity.of({&id, 1})));
    if (cells[id].key.reported) reported.push_back(id);
  }
  believe_in_levels();
  believe_in_sensor();
  believe_in_units();
  believe_in_slots();
  const Terms all_work = work_of(reported);
  const MaybeEstimate& work = device.energy.parts[Part::work];
  // An integrated GPU's work includes the CPU's, so it is only a bound.
  complete &= device.device.kind == DeviceKind::gpu;
  if (work && complete) beliefs_.push_back({all_work, work->value, work->error / kZ95 + 1e-6});
  solve();
  const double fitted = posterior_.mean(all_work);
  if (work && fitted > 0 && (fitted > work->value || (complete && work->value < 1.25 * fitted))) {
    scale_ = work->value / fitted;
  }
}

// The readings only show the sum of cells that share a slot, so the doubt is greatest for a small part of it.
double EnergyModel::variance_within_slots(CellIds ids) const {
  TermSum variances, seconds;
  for (const CellId id : ids) {
    variances.add(fit_.slots().of(id), square(cells_[id].paced_s * of_cells_[id].deviation));
    seconds.add(fit_.slots().of(id), cells_[id].paced_s);
  }
  const Terms slots = variances.take(), parts = seconds.take();
  double variance = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    variance += slots[i].factor * std::max(0.0, 1 - parts[i].factor / slot_seconds_[slots[i].variable]);
  }
  return variance;
}

WorkEnergy EnergyModel::of(CellIds ids) const {
  TermSum board;

  for (const CellId id : ids) {
    const Cell& cell = cells_[id];
    board.add(open_level, cell.board_s - cell.profiled_s);
    board.add(profiled_level, cell.profiled_s);
    board.add(watts_per_c,
              cell.board_s * (cell.temperature_c.value().value_or(kReferenceCelsius) - kReferenceCelsius));
  }
  Terms work = work_of(ids);
  for (Term& term : work) term.factor *= scale_;
  add(board, work, 1);
  const Terms total = board.take();
  const double further = variance_within_slots(ids) + square(kSteadiness * posterior_.mean(total));
  const auto estimate = [&](const Terms& joules) {
    return Estimate{std::max(0.0, posterior_.mean(joules)),
                    kZ95 * std::sqrt(posterior_.variance(joules) + further)};
  };
  return {estimate(total), estimate(work)};
}

}  // namespace gpuscope
