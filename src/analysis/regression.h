#pragma once

// Bayesian linear regression over any number of observations, in memory that depends only on the number
// of variables.

#include <cstdint>
#include <span>
#include <vector>

namespace gpuscope {

struct Term {
  int variable = 0;
  double factor = 0;
};

/// A linear combination of variables. A variable appears once.
using Terms = std::vector<Term>;

/// Builds Terms from contributions in any order.
class TermSum {
 public:
  void add(int variable, double factor);
  /// The sum so far; it then starts afresh.
  Terms take();

 private:
  Terms terms_;
  std::vector<int> place_;  // Of each variable in `terms_`, plus one.
};

/// What is known beforehand: a combination of variables is near a value.
struct Belief {
  Terms terms;
  double value = 0;
  double deviation = 0;
};

struct Posterior {
  std::vector<std::vector<double>> means;  ///< For each output, of each variable.
  std::vector<double> covariances;         ///< Shared by all outputs.
  double noise = 0;                        ///< The scatter about the fit of the output that fits worst.

  double mean(std::span<const Term> terms, size_t output = 0) const;
  double covariance(std::span<const Term> a, std::span<const Term> b) const;
  double variance(std::span<const Term> terms) const;
};

/// The values that a variable can take.
struct Limits {
  double low = -1e300;
  double high = 1e300;
};

class Regression {
 public:
  /// Outputs share their inputs, and so the cost of solving.
  explicit Regression(size_t outputs = 1) : products_(outputs), squares_(outputs) {}

  void add(Terms inputs, std::span<const double> outputs);
  /// Adds another's observations, of the same outputs.
  Regression& operator+=(const Regression& other);
  /// Rewrites past observations as if `from` had been `into`, which frees `from` for another use.
  void merge(int from, int into);
  /// Makes an output zero in all past observations.
  void drop_output(size_t output);
  int64_t count() const { return count_; }

  /// There is a variable for each of `limits`, and `beliefs` must constrain every one. `noise` is the
  /// standard deviation of an observation.
  Posterior solve(std::span<const Belief> beliefs, std::span<const Limits> limits, double noise) const;

 private:
  void grow(size_t variables);
  double& moment(size_t row, size_t column);

  size_t variables_ = 0;
  int64_t count_ = 0;
  std::vector<double> moments_;  // The lower triangle of X'X, row after row.
  std::vector<std::vector<double>> products_;
  std::vector<double> squares_;
};

}  // namespace gpuscope
