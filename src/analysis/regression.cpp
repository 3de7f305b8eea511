#include "analysis/regression.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/estimate.h"

namespace gpuscope {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMostLimitRounds = 12;

size_t triangle(size_t rows) { return rows * (rows + 1) / 2; }

/// The likeliest values within limits, by an active set: those that break a limit are pinned to it, and
/// the others move as their covariance with them says.
VectorXd within(std::span<const Limits> limits, const VectorXd& free, const MatrixXd& covariance) {
  VectorXd values = free;
  std::vector<Term> pins;  // A variable, and its limit.
  for (int round = 0; round < kMostLimitRounds; ++round) {
    const size_t pinned = pins.size();
    for (int i = 0; i < values.size(); ++i) {
      const double allowed = std::clamp(values[i], limits[i].low, limits[i].high);
      if (std::abs(allowed - values[i]) > 0.05 * std::sqrt(covariance(i, i))) pins.push_back({i, allowed});
    }
    if (pins.size() == pinned) break;
    MatrixXd among(pins.size(), pins.size());
    MatrixXd distance(pins.size(), 1);
    for (size_t i = 0; i < pins.size(); ++i) {
      distance(i, 0) = pins[i].factor - free[pins[i].variable];
      for (size_t j = 0; j < pins.size(); ++j) among(i, j) = covariance(pins[i].variable, pins[j].variable);
    }
    const MatrixXd pull = Eigen::LLT<MatrixXd>(among).solve(distance);
    values = free;
    std::vector<Term> held;  // A pin that pulls its variable towards the limit is no longer needed.
    for (size_t i = 0; i < pins.size(); ++i) {
      values += pull(i, 0) * covariance.col(pins[i].variable);
      if ((pull(i, 0) > 0) == (pins[i].factor == limits[pins[i].variable].low)) held.push_back(pins[i]);
    }
    pins = std::move(held);
  }
  for (int i = 0; i < values.size(); ++i) values[i] = std::clamp(values[i], limits[i].low, limits[i].high);
  return values;
}

double value_of(std::span<const Term> terms, const double* values) {
  double sum = 0;
  for (const Term& term : terms) sum += term.factor * values[term.variable];
  return sum;
}

}  // namespace

void TermSum::add(int variable, double factor) {
  if (static_cast<size_t>(variable) >= place_.size()) place_.resize(variable + 1);
  if (place_[variable] == 0) {
    terms_.push_back({variable, 0});
    place_[variable] = terms_.size();
  }
  terms_[place_[variable] - 1].factor += factor;
}

Terms TermSum::take() {
  for (const Term& term : terms_) place_[term.variable] = 0;
  return std::exchange(terms_, {});
}

double Posterior::mean(std::span<const Term> terms, size_t output) const {
  return value_of(terms, means[output].data());
}

double Posterior::covariance(std::span<const Term> a, std::span<const Term> b) const {
  double sum = 0;
  for (const Term& term : a) sum += term.factor * value_of(b, &covariances[term.variable * means[0].size()]);
  return sum;
}

double Posterior::variance(std::span<const Term> terms) const {
  return std::max(0.0, covariance(terms, terms));
}

void Regression::grow(size_t variables) {
  if (variables <= variables_) return;
  variables_ = variables;
  moments_.resize(triangle(variables));
  for (std::vector<double>& products : products_) products.resize(variables);
}

double& Regression::moment(size_t row, size_t column) {
  return moments_[triangle(std::max(row, column)) + std::min(row, column)];
}

void Regression::add(Terms inputs, std::span<const double> outputs) {
  ++count_;
  std::ranges::sort(inputs, {}, &Term::variable);
  if (!inputs.empty()) grow(inputs.back().variable + 1);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto [variable, factor] = inputs[i];
    double* const row = &moments_[triangle(variable)];
    for (size_t j = 0; j <= i; ++j) row[inputs[j].variable] += factor * inputs[j].factor;
    for (size_t k = 0; k < outputs.size(); ++k) products_[k][variable] += factor * outputs[k];
  }
  for (size_t k = 0; k < outputs.size(); ++k) squares_[k] += square(outputs[k]);
}

Regression& Regression::operator+=(const Regression& other) {
  grow(other.variables_);
  count_ += other.count_;
  for (size_t i = 0; i < other.moments_.size(); ++i) moments_[i] += other.moments_[i];
  for (size_t k = 0; k < squares_.size(); ++k) {
    squares_[k] += other.squares_[k];
    for (size_t i = 0; i < other.variables_; ++i) products_[k][i] += other.products_[k][i];
  }
  return *this;
}

void Regression::merge(int from, int into) {
  grow(std::max(from, into) + 1);
  moment(into, into) += std::exchange(moment(from, from), 0) + 2 * std::exchange(moment(from, into), 0);
  for (size_t i = 0; i < variables_; ++i) moment(into, i) += std::exchange(moment(from, i), 0);
  for (std::vector<double>& products : products_) products[into] += std::exchange(products[from], 0);
}

void Regression::drop_output(size_t output) {
  std::ranges::fill(products_[output], 0);
  squares_[output] = 0;
}

Posterior Regression::solve(std::span<const Belief> beliefs, std::span<const Limits> limits,
                            double noise) const {
  const size_t size = limits.size();
  MatrixXd moments = MatrixXd::Zero(size, size);
  for (size_t i = 0; i < variables_; ++i) {
    for (size_t j = 0; j <= i; ++j) moments(i, j) = moments(j, i) = moments_[triangle(i) + j];
  }
  MatrixXd precision = moments / square(noise);
  VectorXd believed = VectorXd::Zero(size);
  for (const Belief& belief : beliefs) {
    for (const Term& a : belief.terms) {
      const double weight = a.factor / square(belief.deviation);
      believed[a.variable] += weight * belief.value;
      for (const Term& b : belief.terms) precision(b.variable, a.variable) += weight * b.factor;
    }
  }
  const Eigen::LLT<MatrixXd> factors(precision);
  MatrixXd covariance = MatrixXd::Identity(size, size);
  factors.solveInPlace(covariance);

  Posterior posterior;
  posterior.covariances.assign(covariance.data(), covariance.data() + covariance.size());
  const double fitted = covariance.cwiseProduct(moments).sum() / square(noise);
  for (size_t k = 0; k < squares_.size(); ++k) {
    VectorXd products = VectorXd::Zero(size);
    std::ranges::copy(products_[k], products.data());
    const VectorXd values = within(limits, covariance * (believed + products / square(noise)), covariance);
    const double residue = std::max(0.0, squares_[k] - values.dot(2 * products - moments * values));
    // With few observations to spare, the assumed noise stands.
    const double spare = std::max(0.0, count_ - fitted);
    posterior.noise = std::max(posterior.noise, std::sqrt((residue + square(noise)) / (spare + 1)));
    posterior.means.emplace_back(values.data(), values.data() + size);
  }
  return posterior;
}

}  // namespace gpuscope
