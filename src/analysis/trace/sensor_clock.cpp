#include "analysis/trace/sensor_clock.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <complex>
#include <numbers>
#include <numeric>

namespace gpuscope {
namespace {

using Complex = std::complex<double>;

// Three H100s ticked at 1219, 1221 and 1239 Hz. It is searched for in bands.
constexpr double kUsualHz = 1230;
constexpr double kBandHz = 5;
constexpr int kBandsEitherSide = 7;
constexpr double kDriftHz = 0.5;
constexpr int kPhases = 6;
// The longest-running slots get watts of their own here, and the others share the last.
constexpr int kGroups = 8;
constexpr size_t kFewestReadings = 60;
// A clock must leave at most this part of the variance that its best rival leaves.
constexpr double kClearLead = 0.9;
// In a fixed order, a clock that is half a tick off fits nearly as well, with the kernels' watts swapped. So
// some phase must fit this much worse than no clock at all.
constexpr double kWrongPhase = 1.6;
constexpr double kRidge = 1e-3;
// Where there is no such clock to find, the search is seldom repeated.
constexpr int kEagerSearches = 3;
constexpr int kBlocksBetweenSearches = 20;
constexpr double kTurn = 2 * std::numbers::pi;

using Signals = Eigen::Matrix<Complex, Eigen::Dynamic, kGroups>;

struct Trial {
  double variance = HUGE_VAL;
  double hz = 0;
  double phase = 0;
  double worst_variance = 0;  // Of any phase.
};

/// A block of readings. Sampling on a clock multiplies power by a comb, which is taken here as a constant
/// plus its first harmonic.
class Block {
 public:
  Block(std::span<const PowerPoint> readings, const SensorResponse& sensor, const Timeline& timeline,
        const Slots& slots)
      : timeline_(timeline),
        slots_(slots),
        tau_s_(to_seconds(sensor.tau)),
        origin_(readings.front().time - sensor.reach()),
        watts_(readings.size()),
        group_(slots.size(), kGroups - 1) {
    for (const PowerPoint& point : readings) {
      watts_[times_.size()] = point.watts;
      times_.push_back(point.time - sensor.lag);
    }
    std::vector<Nanos> lengths(slots.size());
    timeline.for_each(origin_, times_.back(),
                      [&](const Piece& piece) { lengths[slots.of(piece.cell)] += piece.end - piece.start; });
    std::vector<int> order(slots.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int slot) { return lengths[slot]; });
    for (int rank = 0; rank < std::min(kGroups, slots.size()); ++rank) group_[order[rank]] = rank;
    smooth_ = filtered(0).real().cast<float>();
    watts_.array() -= watts_.mean();
  }

  double plain_variance() const { return variance(smooth_); }
  double step_hz() const { return 1 / (3 * to_seconds(times_.back() - origin_)); }
  SensorClock clock(const Trial& trial) const {
    return {origin_ - from_seconds(trial.phase / trial.hz), 1e9 / trial.hz};
  }

  /// The best phase for each frequency from `centre_hz`, in `steps` of `step_hz` either way.
  std::vector<Trial> scan(double centre_hz, double step_hz, int steps, int phases) const {
    const Signals mixed = filtered(centre_hz);
    Eigen::VectorXcd waves(times_.size()), turns(times_.size());
    for (size_t k = 0; k < times_.size(); ++k) {
      const double angle = kTurn * step_hz * (to_seconds(times_[k] - origin_) - tau_s_);
      waves[k] = std::polar(2.0, -steps * angle);
      turns[k] = std::polar(1.0, angle);
    }
    std::vector<Trial> trials;
    for (int step = -steps; step <= steps; ++step) {
      const Signals shifted = waves.asDiagonal() * mixed;
      const Inputs real = shifted.real().cast<float>(), imaginary = shifted.imag().cast<float>();
      waves.array() *= turns.array();
      Trial& best = trials.emplace_back();
      for (int i = 0; i < phases; ++i) {
        const double phase = static_cast<double>(i) / phases;
        const std::complex<float> turn(std::polar(1.0, kTurn * phase));
        const double left = variance(smooth_ + turn.real() * real - turn.imag() * imaginary);
        if (left < best.variance) best = {left, centre_hz + step * step_hz, phase, best.worst_variance};
        best.worst_variance = std::max(best.worst_variance, left);
      }
    }
    return trials;
  }

 private:
  using Inputs = Eigen::Matrix<float, Eigen::Dynamic, kGroups>;

  /// What the sensor's filter makes of each group's running times a wave of this frequency.
  Signals filtered(double hz) const {
    const Complex rate(1 / tau_s_, kTurn * hz);
    Signals signals = Signals::Zero(times_.size(), kGroups);
    for (size_t k = 0; k < times_.size(); ++k) {
      const Nanos from = k > 0 ? times_[k - 1] : origin_;
      if (k > 0) signals.row(k) = signals.row(k - 1) * std::exp(-to_seconds(times_[k] - from) / tau_s_);
      const Complex wave = std::polar(1.0, kTurn * hz * to_seconds(times_[k] - origin_)) / (rate * tau_s_);
      const auto until = [&](Nanos time) { return wave * std::exp(rate * to_seconds(time - times_[k])); };
      timeline_.for_each(from, times_[k], [&](const Piece& piece) {
        signals(k, group_[slots_.of(piece.cell)]) +=
            double{piece.running} * piece.speed * (until(piece.end) - until(piece.start));
      });
    }
    return signals;
  }

  /// What is left of the readings after the best level and watts.
  double variance(Inputs inputs) const {
    inputs.rowwise() -= inputs.colwise().mean().eval();
    Eigen::Matrix<double, kGroups, kGroups> moments = kRidge * decltype(moments)::Identity();
    Eigen::Matrix<double, kGroups, 1> products;
    for (int i = 0; i < kGroups; ++i) {
      products[i] = inputs.col(i).dot(watts_);
      for (int j = 0; j <= i; ++j) moments(i, j) += inputs.col(i).dot(inputs.col(j));
    }
    return watts_.squaredNorm() - products.dot(moments.llt().solve(products));
  }

  const Timeline& timeline_;
  const Slots& slots_;
  double tau_s_;
  Nanos origin_;
  std::vector<Nanos> times_;
  Eigen::VectorXf watts_;  // Less their mean.
  std::vector<int> group_;
  Inputs smooth_;
};

}  // namespace

std::optional<SensorClock> ClockFinder::find(std::span<const PowerPoint> readings,
                                             const SensorResponse& sensor, const Timeline& timeline,
                                             const Slots& slots) {
  if (readings.size() < kFewestReadings || !timeline.anything_in(readings.front().time, readings.back().time))
    return std::nullopt;
  if (!last_hz_ && ++misses_ > kEagerSearches && misses_ % kBlocksBetweenSearches != 0) return std::nullopt;
  const Block block(readings, sensor, timeline, slots);
  const double step = block.step_hz();
  std::vector<Trial> trials;
  if (last_hz_) trials = block.scan(*last_hz_, step, std::ceil(kDriftHz / step), kPhases);
  for (int band = -kBandsEitherSide; band <= kBandsEitherSide && !last_hz_; ++band) {
    std::ranges::copy(block.scan(kUsualHz + band * kBandHz, step, std::ceil(kBandHz / 2 / step), kPhases),
                      std::back_inserter(trials));
  }
  const Trial rough = std::ranges::min(trials, {}, &Trial::variance);
  double rival = block.plain_variance();
  for (const Trial& trial : trials) {
    if (std::abs(trial.hz - rough.hz) > 2 * kDriftHz) rival = std::min(rival, trial.variance);
  }
  const Trial best = std::ranges::min(block.scan(rough.hz, step / 4, 3, 6 * kPhases), {}, &Trial::variance);
  if (!(best.variance < kClearLead * rival && best.worst_variance > kWrongPhase * block.plain_variance()))
    return std::nullopt;
  last_hz_ = best.hz;
  return block.clock(best);
}

}  // namespace gpuscope
