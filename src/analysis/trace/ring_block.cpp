#include "analysis/trace/ring_block.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpuscope {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ring_shape::kBumps;

constexpr double kTickWeight = 1.0 / 16;
constexpr double kAperture_ms = 0.14;
// The board's regulators pass most of a step at once, and the rest over this time.
constexpr double kPrompt = 0.8;
constexpr double kSettle_ms = 0.25;
// They may then ring for about a millisecond, which differs from board to board.
constexpr double kBumpStep_ms = 0.1;
// A tick counts sooner than the usual lag says, which includes the wait for the next one.
constexpr double kClockedLead_ms = 0.14;
// Further than this from the card's grid, a reading is taken to be on another.
constexpr double kOffGrid_ms = 1;

double to_ms(Nanos time) { return static_cast<double>(time) / kMillisecond; }

/// The part of a step that a sample shows, `age` after it.
double step_seen(double age) {
  const double since = age + kAperture_ms / 2;
  const double unsettled = 1 - std::clamp(since / kSettle_ms, 0.0, 1.0);
  return kPrompt * std::clamp(since / kAperture_ms, 0.0, 1.0) + (1 - kPrompt) * (1 - square(unsettled));
}

double step_slope(double age) {
  constexpr double kAround = 0.02;
  return (step_seen(age + kAround) - step_seen(age - kAround)) / (2 * kAround);
}

void add_bumps(double age, double watts, VectorXd& into) {
  const double place = age / kBumpStep_ms - 0.5;
  if (place <= -1 || place >= kBumps) return;
  const int below = std::floor(place);
  if (below >= 0) into[RingBlock::first_shape + below] += watts * (below + 1 - place);
  if (below + 1 < kBumps) into[RingBlock::first_shape + below + 1] += watts * (place - below);
}

// The driver's stamps drift by up to 0.4 ms and then jump back, while the card keeps to its grid.
void straighten(VectorXd& times, double period) {
  const double anchor = times[times.size() / 2];
  VectorXd off = times.unaryExpr([&](double time) { return std::remainder(time - anchor, period); });
  VectorXd sorted = off;
  std::ranges::sort(sorted);
  off.array() -= sorted[sorted.size() / 2];
  times -= (off.array().abs() < kOffGrid_ms).select(off, 0);
}

}  // namespace

RingBlock::RingBlock(const RingEvidence& evidence)
    : tau_ms_(to_ms(evidence.response.tau)),
      reach_ms_(2 * to_ms(evidence.response.reach())),
      half_span_ms_(to_ms(evidence.readings.back().time - evidence.readings.front().time) / 2 + 1),
      times_(evidence.readings.size()),
      watts_(evidence.readings.size()),
      slots_(evidence.slots.size()) {
  const Nanos first = evidence.readings.front().time, last = evidence.readings.back().time;
  const Nanos middle = std::midpoint(first, last);
  for (int k = 0; k < times_.size(); ++k) {
    times_[k] = to_ms(evidence.readings[k].time - evidence.response.lag - middle);
    watts_[k] = evidence.readings[k].watts;
  }
  if (evidence.period > 0) straighten(times_, to_ms(evidence.period));

  std::vector<Nanos> lengths(slots_.size());
  evidence.timeline.for_each(first - 2 * evidence.response.reach(), last, [&](const Piece& piece) {
    const int16_t slot = evidence.slots.of(piece.cell);
    const int16_t uneven = evidence.uneven.own(piece.cell) ? evidence.uneven.of(piece.cell) : 0;
    loads_.push_back(
        {to_ms(piece.start - middle), to_ms(piece.end - middle), slot, uneven, piece.running * piece.speed});
    lengths[slot] += piece.end - piece.start + 1;
  });
  std::iota(slots_.begin(), slots_.end(), 0);
  std::erase_if(slots_, [&](int slot) { return lengths[slot] == 0; });
  std::ranges::stable_sort(slots_, std::greater(), [&](int slot) { return lengths[slot]; });
  std::vector<int> column_of(lengths.size());
  for (int column = 0; column < columns(); ++column) column_of[slots_[column]] = column;
  for (Load& load : loads_) load.column = column_of[load.column];
}

RingBlock RingBlock::grouped(int count) const {
  RingBlock block = *this;
  block.slots_.resize(std::min(count, columns()));
  for (Load& load : block.loads_) load.column = std::min<int>(load.column, count - 1);
  return block;
}

void RingBlock::sample(double time, Cursor& cursor, const VectorXd& watts, VectorXd& into) const {
  const double earliest = time - (watts.size() > 0 ? (kBumps + 1) * kBumpStep_ms : kSettle_ms);
  while (cursor != loads_.end() && cursor->end < earliest) ++cursor;
  double slope = 0;
  for (auto load = cursor; load != loads_.end() && load->start < time + kAperture_ms; ++load) {
    const double began = time - load->start, ended = time - load->end;
    const double seen = step_seen(began) - step_seen(ended);
    into[first_load + load->column] += load->scale * seen;
    if (watts.size() == 0) continue;
    const double drawn = load->scale * watts[load->column];
    slope += drawn * (step_slope(began) - step_slope(ended));
    add_bumps(began, drawn, into);
    add_bumps(ended, -drawn, into);
    const double length = load->end - load->start;
    if (load->uneven == 0 || length < kAperture_ms / 2) continue;
    const int shape = first_shape + load->uneven - 1;
    into[shape + ring_shape::first_tilt] += drawn * seen * (std::clamp(began / length, 0.0, 1.0) - 0.5);
    into[shape + ring_shape::first_tail] += drawn * (step_slope(ended) - seen / length);
  }
  const double along = time / half_span_ms_;
  into[RingTiming::tick_late] += slope;
  into[RingTiming::tick_drift] += slope * along;
  into[RingTiming::tick_bend] += slope * square(along);
}

MatrixXd RingBlock::respond(const RingTiming& timing, const VectorXd& watts) const {
  const bool clocked = timing.hz > 0;
  const double period = clocked ? 1e3 / timing.hz : kAperture_ms;
  const double weight = clocked ? kTickWeight : 1 - std::exp(-period / tau_ms_);
  const double blur = clocked ? timing.read_blur_ms : period;
  const VectorXd& watts_at_ticks = clocked ? watts : VectorXd();
  const auto tick_time = [&](int64_t tick) {
    const double along = std::clamp(tick * period / half_span_ms_, -2.0, 2.0);
    return tick * period + timing.shifts[RingTiming::tick_late] +
           timing.shifts[RingTiming::tick_drift] * along +
           timing.shifts[RingTiming::tick_bend] * square(along);
  };

  MatrixXd rows(times_.size(), first_load + columns());
  VectorXd value = VectorXd::Zero(rows.cols()), change = value;
  auto cursor = loads_.begin();
  int64_t next = std::numeric_limits<int64_t>::min();
  for (int k = 0; k < times_.size(); ++k) {
    const double along = times_[k] / half_span_ms_;
    const double read = times_[k] + (clocked ? kClockedLead_ms : 0) + timing.shifts[RingTiming::read_late] +
                        timing.shifts[RingTiming::read_drift] * along;
    next = std::max<int64_t>(next, (read - reach_ms_) / period);
    for (; tick_time(next) < read + blur / 2; ++next) {
      change = -value;
      sample(tick_time(next), cursor, watts_at_ticks, change);
      value += weight * change;
    }
    const double missed = std::clamp(0.5 - (read - tick_time(next - 1)) / blur, 0.0, 1.0);
    rows.row(k) = value - missed * weight * change;
    if (watts.size() == 0 || missed == 0) continue;
    rows(k, RingTiming::read_late) = weight * change.tail(columns()).dot(watts) / blur;
    rows(k, RingTiming::read_drift) = rows(k, RingTiming::read_late) * along;
  }
  return rows;
}

}  // namespace gpuscope
