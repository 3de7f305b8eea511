#include "analysis/trace/ring_fit.h"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>

#include "analysis/trace/tick_rates.h"

namespace gpuscope {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Shifts = decltype(RingTiming::shifts);

// The part of a reading's misfit that the next one repeats.
constexpr double kCarriedOver = 0.4;
constexpr double kNeighbours_ms = 30;
// Misfits have long tails, which are taken to be those of Student's t with this many degrees of freedom.
constexpr double kFreedom = 4;
constexpr double kUsualNoise_w = 3;
constexpr double kLeastNoise_w = 1;

// How far the clocks may be off, as standard deviations, with ticks and without.
const Shifts kClockedShifts{0.15, 0.08, 10, 1, 0.03};
const Shifts kSmoothShifts{0.2, 0.08, 1, 1, 1};
constexpr double kLongestShift_ms = 0.1;  // In one round of the fit.
// While the clocks are roughly known, and once they are.
constexpr double kSearchBlur_ms = 0.45;
constexpr double kFinalBlur_ms = 0.16;
constexpr int kPhases = 10;
constexpr int kFewPhases = 4;
constexpr size_t kFinalists = 3;

constexpr size_t kFewestReadings = 60;
// A clock must make the readings this much likelier, in nats, than any other does. That is little, since a
// loop that keeps step with the ticks is far worse served by no clock than by the likelier of two phases.
constexpr double kOverRival = 4;
// Over a rate that is surely wrong it must gain this much, in all and for each reading, or it fits by chance.
constexpr double kOverChance = 20;
constexpr double kOverChanceEach = 0.2;
constexpr double kWrongHz = 3.7;
// Where there is no clock to find, the search is seldom repeated.
constexpr int kEagerSearches = 3;
constexpr int kBlocksBetweenSearches = 20;

RingTiming ticking(double hz, double phase) { return {hz, {0, 0, 1e3 / hz * phase, 0, 0}, kSearchBlur_ms}; }

/// One block's own fit. It only has to give the timing, rough watts, and each reading's weight.
class BlockFit {
 public:
  BlockFit(const RingBlock& block, RingTiming timing)
      : block_(&block),
        timing_(std::move(timing)),
        sureness_(VectorXd::Ones(block.times().size())),
        weights_(sureness_) {
    solve();
  }

  /// One round of Gauss-Newton.
  void improve(double read_blur_ms) {
    timing_.read_blur_ms = read_blur_ms;
    const Shifts step = solve() - timing_.shifts;
    if (!step.allFinite()) return;  // The recording is damaged.
    timing_.shifts += step.cwiseMax(-kLongestShift_ms).cwiseMin(kLongestShift_ms);
    const Eigen::ArrayXd surprises = misfits_.cwiseProduct(sureness_) / noise_w_;
    weights_ = sureness_.array() * ((kFreedom + 1) / (kFreedom + surprises.square())).sqrt().min(1);
  }

  /// With no clock, a reading is the less sure the more it would depend on the ticks' phase.
  void allow_for_any_ticks() {
    MatrixXd readings(weights_.size(), kFewPhases);
    for (int phase = 0; phase < kFewPhases; ++phase) {
      const MatrixXd response = block_->respond(ticking(kUsualTickHz, 1.0 * phase / kFewPhases));
      readings.col(phase) = response.rightCols(watts_.size()) * watts_;
    }
    const VectorXd variances =
        (readings.colwise() - readings.rowwise().mean()).rowwise().squaredNorm() / kFewPhases;
    sureness_ = (1 + variances.array() / square(kLeastNoise_w)).rsqrt();
    weights_ = sureness_;
  }

  const RingTiming& timing() const { return timing_; }
  double noise_w() const { return noise_w_; }
  /// How much likelier the readings are than by another fit, in nats.
  double lead_over(const BlockFit& other) const {
    return weights_.size() * std::log(other.cost_ / cost_) / 2;
  }
  const Shifts& shift_deviations() const { return timing_.hz > 0 ? kClockedShifts : kSmoothShifts; }

  /// The columns of RingBlock::respond(), then `more`, then the readings as they would be with no shift. Rows
  /// are made independent, and of equal noise.
  MatrixXd rows(const MatrixXd& more) const { return weights_.asDiagonal() * whitened(more); }

 private:
  MatrixXd whitened(const MatrixXd& more) const {
    const MatrixXd response = block_->respond(timing_, watts_);
    MatrixXd all(response.rows(), response.cols() + more.cols() + 1);
    all << response, more, block_->watts() + response.leftCols<RingTiming::kShifts>() * timing_.shifts;
    for (int k = all.rows() - 1; k > 0; --k) {
      if (block_->times()[k] - block_->times()[k - 1] < kNeighbours_ms)
        all.row(k) -= kCarriedOver * all.row(k - 1);
    }
    return all;
  }

  Shifts solve() {
    MatrixXd level(weights_.size(), 2);
    level << VectorXd::Ones(level.rows()), block_->times() / block_->half_span_ms();
    const MatrixXd all = whitened(level);
    const MatrixXd weighted = weights_.asDiagonal() * all;
    const int count = all.cols() - 1;
    const double typical_w = block_->watts().maxCoeff() / 2 + 1;

    VectorXd means = VectorXd::Zero(count), deviations = VectorXd::Constant(count, 10 * typical_w);
    deviations.head<RingTiming::kShifts>() = shift_deviations();
    for (int i = 0; i < ring_shape::count; ++i)
      deviations[RingBlock::first_shape + i] = ring_shape::deviation(i);
    means.segment(RingBlock::first_load, block_->columns()).setConstant(typical_w);
    deviations.segment(RingBlock::first_load, block_->columns()).setConstant(typical_w);
    const VectorXd pulls = (noise_w_ / deviations.array()).square();

    MatrixXd moments = weighted.transpose() * weighted;
    const VectorXd products = moments.col(count).head(count) + pulls.cwiseProduct(means);
    moments.diagonal().head(count) += pulls;
    const VectorXd values = moments.topLeftCorner(count, count).llt().solve(products);
    misfits_ = all.col(count) - all.leftCols(count) * values;
    watts_ = values.segment(RingBlock::first_load, block_->columns()).cwiseMax(0);
    const double squares = misfits_.cwiseProduct(weights_).squaredNorm();
    cost_ = squares + pulls.dot((values - means).cwiseAbs2()) + 1e-9;
    // With few readings, the usual noise stands.
    noise_w_ = std::max(kLeastNoise_w, std::sqrt((squares + 4 * square(kUsualNoise_w)) / (all.rows() + 4)));
    return values.head<RingTiming::kShifts>();
  }

  const RingBlock* block_;
  RingTiming timing_;
  VectorXd sureness_;  // Of each reading, before its misfit is seen.
  VectorXd weights_;
  VectorXd watts_;  // Empty before the first round.
  VectorXd misfits_;
  double noise_w_ = 2 * kUsualNoise_w;
  double cost_ = 0;
};

void converge(BlockFit& fit) {
  for (const double blur : {kSearchBlur_ms, 0.3, 0.3, kFinalBlur_ms, kFinalBlur_ms}) fit.improve(blur);
}

bool likelier(const BlockFit& a, const BlockFit& b) { return a.lead_over(b) > 0; }

/// How far apart the ticks of two timings are at worst, as a part of a tick.
double distance(const RingBlock& block, const RingTiming& a, const RingTiming& b) {
  const Shifts apart = (a.shifts - b.shifts) * 1e-3 * a.hz;
  const double drift = apart[RingTiming::tick_drift] - (a.hz - b.hz) * 1e-3 * block.half_span_ms();
  return std::abs(std::remainder(apart[RingTiming::tick_late], 1)) + std::abs(drift);
}

/// In a fixed order, a clock at another rate or half a tick off can fit nearly as well, with other watts.
std::optional<RingTiming> find_ticks(const RingBlock& block, Maybe last_hz) {
  std::vector<BlockFit> starts;
  for (const double hz : tick_rates(block, last_hz)) {
    for (int phase = 0; phase < kPhases; ++phase)
      starts.emplace_back(block, ticking(hz, 1.0 * phase / kPhases));
  }
  const auto distinct = [&](std::vector<BlockFit> fits) {
    std::ranges::stable_sort(fits, likelier);
    std::vector<BlockFit> kept;
    for (BlockFit& fit : fits) {
      const auto alike = [&](const BlockFit& other) {
        return distance(block, fit.timing(), other.timing()) < 0.25;
      };
      if (kept.size() < kFinalists && std::ranges::none_of(kept, alike)) kept.push_back(std::move(fit));
    }
    return kept;
  };
  std::vector<BlockFit> finalists = distinct(std::move(starts));
  if (finalists.empty()) return std::nullopt;
  std::ranges::for_each(finalists, converge);
  finalists = distinct(std::move(finalists));
  const BlockFit& best = finalists.front();
  if (finalists.size() > 1 && best.lead_over(finalists[1]) < kOverRival) return std::nullopt;
  BlockFit chance(block, {best.timing().hz + kWrongHz, best.timing().shifts, kSearchBlur_ms});
  converge(chance);
  const bool clear = best.lead_over(chance) > kOverChance + kOverChanceEach * block.times().size();
  return clear ? std::optional(best.timing()) : std::nullopt;
}

/// What the rows say whatever the factors of their first columns are, given those factors' `deviations`. Rows
/// are turned so that only a few depend on those columns, and these are dropped.
MatrixXd without_first(const MatrixXd& rows, const VectorXd& deviations) {
  const int count = deviations.size();
  MatrixXd all = MatrixXd::Zero(rows.rows() + count, rows.cols());
  all.topRows(rows.rows()) = rows;
  all.bottomLeftCorner(count, count).diagonal() = kUsualNoise_w / deviations.array();
  const Eigen::HouseholderQR<MatrixXd> first(all.leftCols(count));
  all.applyOnTheLeft(first.householderQ().adjoint());
  return all.bottomRows(rows.rows());
}

}  // namespace

double ring_shape::deviation(int shape) {
  return shape < first_tilt ? 0.06 * std::exp(-0.1 * shape) : shape < first_tail ? 0.15 : 0.02;
}

void RingFit::observe(const RingEvidence& evidence, std::span<const Terms> levels,
                      const RingVariables& variables, Regression& regression) {
  const RingBlock block(evidence);
  std::optional<RingTiming> ticks;
  if (levels.size() >= kFewestReadings && block.columns() > 0) {
    if (misses_ < kEagerSearches || misses_ % kBlocksBetweenSearches == 0)
      ticks = find_ticks(block.grouped(kTickGroups), last_hz_);
    last_hz_ = ticks ? Maybe(ticks->hz) : std::nullopt;
    misses_ = ticks ? 0 : misses_ + 1;
  }
  BlockFit fit(block, ticks.value_or(RingTiming{}));
  if (!ticks) fit.allow_for_any_ticks();
  for (int round = 0; round < 2; ++round) fit.improve(kFinalBlur_ms);

  std::vector<int> variable_of(RingBlock::first_shape, -1);
  for (int shape = 0; shape < ring_shape::count; ++shape)
    variable_of.push_back(variables.first_shape + shape);
  for (int column = 0; column < block.columns(); ++column)
    variable_of.push_back(variables.first_slot + block.slot_of(column));
  MatrixXd level = MatrixXd::Zero(levels.size(), variables.lag + 1);
  for (int variable = 0; variable < level.cols(); ++variable) variable_of.push_back(variable);
  for (size_t k = 0; k < levels.size(); ++k) {
    for (const Term& term : levels[k]) level(k, term.variable) = term.factor;
  }
  MatrixXd rows = fit.rows(level) * (kUsualNoise_w / fit.noise_w());
  rows.col(rows.cols() - 2) = -rows.col(RingTiming::read_late);
  rows = without_first(rows, fit.shift_deviations());

  for (int k = 0; k < rows.rows(); ++k) {
    Terms inputs;
    for (int column = RingBlock::first_shape; column < rows.cols() - 1; ++column) {
      if (rows(k, column) != 0) inputs.push_back({variable_of[column], rows(k, column)});
    }
    regression.add(std::move(inputs), {&rows(k, rows.cols() - 1), 1});
  }
}

}  // namespace gpuscope
