#include "analysis/trace/tick_rates.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <complex>
#include <numbers>

namespace gpuscope {
namespace {

using Complex = std::complex<double>;

// The rate is searched for in bands.
constexpr double kBandHz = 5;
constexpr int kBandsEitherSide = 7;
constexpr double kDriftHz = 0.5;
constexpr int kPhases = 6;
// Twice what the length of a sample leaves of the first harmonic.
constexpr double kAmplitude = 1.8;
constexpr size_t kMostRates = 4;
constexpr double kRidge = 1e-3;
constexpr double kTurn = 2 * std::numbers::pi;
constexpr double kPerMs = 1e-3;

struct Trial {
  double variance = HUGE_VAL;
  double hz = 0;
};

/// Sampling on a clock multiplies power by a comb, which is taken here as a constant plus its first harmonic.
/// That is rough, but a small change of rate then only turns each reading's phase.
class Comb {
 public:
  explicit Comb(const RingBlock& block)
      : block_(block),
        watts_((block.watts().array() - block.watts().mean()).cast<float>()),
        smooth_(filtered(0).real().cast<float>()) {}

  double plain_variance() const { return variance(smooth_); }

  /// Tries each rate from `centre_hz`, in `steps` of `step_hz` either way.
  void scan(double centre_hz, double step_hz, int steps, std::vector<Trial>& trials) const {
    const Eigen::ArrayXcd turn =
        Complex(0, kTurn * step_hz * kPerMs) * (block_.times().array() - block_.tau_ms());
    const Eigen::VectorXcd one_step = turn.exp();
    Signals mixed = (-1.0 * steps * turn).exp().matrix().asDiagonal() * harmonic(centre_hz);
    for (int step = -steps; step <= steps; ++step) {
      const Inputs real = mixed.real().cast<float>(), imaginary = mixed.imag().cast<float>();
      mixed = one_step.asDiagonal() * mixed;
      Trial& best = trials.emplace_back(Trial{HUGE_VAL, centre_hz + step * step_hz});
      for (int phase = 0; phase < kPhases; ++phase) {
        const std::complex<float> wave(std::polar(kAmplitude, kTurn * phase / kPhases));
        best.variance =
            std::min(best.variance, variance(smooth_ + wave.real() * real - wave.imag() * imaginary));
      }
    }
  }

 private:
  using Signals = Eigen::Matrix<Complex, Eigen::Dynamic, kTickGroups>;
  using Inputs = Eigen::Matrix<float, Eigen::Dynamic, kTickGroups>;

  /// What the sensor's filter makes of each column's running times a wave of this frequency.
  Signals filtered(double hz) const {
    const Eigen::VectorXd& times = block_.times();
    const Complex rate(1 / block_.tau_ms(), kTurn * hz * kPerMs);
    Signals signals = Signals::Zero(times.size(), kTickGroups);
    auto first = block_.loads().begin();
    for (int k = 0; k < times.size(); ++k) {
      const double to = times[k], from = k > 0 ? times[k - 1] : to - block_.reach_ms();
      if (k > 0) signals.row(k) = signals.row(k - 1) * std::exp((from - to) / block_.tau_ms());
      const Complex wave = std::polar(1.0, rate.imag() * to) / (rate * block_.tau_ms());
      const auto until = [&](double time) {
        return wave * std::exp(rate * (std::clamp(time, from, to) - to));
      };
      while (first != block_.loads().end() && first->end < from) ++first;
      for (auto load = first; load != block_.loads().end() && load->start < to; ++load)
        signals(k, load->column) += double{load->scale} * (until(load->end) - until(load->start));
    }
    return signals;
  }

  /// The sensor holds its value between ticks, where the filter alone would let it fade.
  Signals harmonic(double hz) const {
    const Complex rate(1 / block_.tau_ms(), kTurn * hz * kPerMs);
    const Eigen::VectorXcd fading =
        (Complex(0, rate.imag()) * block_.times().array()).exp() / (rate * block_.tau_ms());
    return filtered(hz) - fading.asDiagonal() * smooth_.cast<Complex>();
  }

  /// What is left of the readings after the best level and watts.
  double variance(Inputs inputs) const {
    inputs.rowwise() -= inputs.colwise().mean().eval();
    Eigen::Matrix<double, kTickGroups, kTickGroups> moments = kRidge * decltype(moments)::Identity();
    Eigen::Matrix<double, kTickGroups, 1> products;
    for (int i = 0; i < kTickGroups; ++i) {
      products[i] = inputs.col(i).dot(watts_);
      for (int j = 0; j <= i; ++j) moments(i, j) += inputs.col(i).dot(inputs.col(j));
    }
    return watts_.squaredNorm() - products.dot(moments.llt().solve(products));
  }

  const RingBlock& block_;
  Eigen::VectorXf watts_;  // Less their mean.
  Inputs smooth_;
};

}  // namespace

std::vector<double> tick_rates(const RingBlock& block, Maybe last_hz) {
  const Comb comb(block);
  const double step = 1 / (7 * kPerMs * block.half_span_ms());
  std::vector<Trial> trials;
  if (last_hz) comb.scan(*last_hz, step, std::ceil(kDriftHz / step), trials);
  for (int band = -kBandsEitherSide; band <= kBandsEitherSide && !last_hz; ++band)
    comb.scan(kUsualTickHz + band * kBandHz, step, std::ceil(kBandHz / 2 / step), trials);

  std::vector<double> rates;
  if (!(std::ranges::min(trials, {}, &Trial::variance).variance < comb.plain_variance())) return rates;
  while (!trials.empty() && rates.size() < kMostRates) {
    rates.push_back(std::ranges::min(trials, {}, &Trial::variance).hz);
    std::erase_if(trials, [&](const Trial& one) { return std::abs(one.hz - rates.back()) < 4.5 * step; });
  }
  return rates;
}

}  // namespace gpuscope
