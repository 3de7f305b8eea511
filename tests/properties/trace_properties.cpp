#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <random>

#include "analysis/trace/device_trace.h"
#include "analysis/trace/kernel_names.h"

namespace gpuscope {
namespace {

constexpr int kVariables = 5;

std::vector<Belief> weak_beliefs() {
  std::vector<Belief> beliefs(kVariables);
  for (int i = 0; i < kVariables; ++i) beliefs[i] = {{{i, 1}}, 0, 1000};
  return beliefs;
}

RC_GTEST_PROP(Regression, MergingVariablesIsAsIfTheyHadBeenOne, (uint32_t seed)) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> any(-1, 1);
  const int from = random() % kVariables;
  const int into = (from + 1 + random() % (kVariables - 1)) % kVariables;
  Regression merged, direct;
  for (int row = 0; row < 20; ++row) {
    TermSum apart, together;
    for (int i = 0; i < kVariables; ++i) {
      const double factor = any(random);
      apart.add(i, factor);
      together.add(i == from ? into : i, factor);
    }
    const double output = any(random);
    merged.add(apart.take(), {&output, 1});
    direct.add(together.take(), {&output, 1});
  }
  merged.merge(from, into);
  const std::vector<Limits> limits(kVariables);
  const Posterior a = merged.solve(weak_beliefs(), limits, 1), b = direct.solve(weak_beliefs(), limits, 1);
  for (int i = 0; i < kVariables; ++i) RC_ASSERT(std::abs(a.means[0][i] - b.means[0][i]) < 1e-9);
}

TEST(Regression, IntervalsHoldTheTruthNineteenTimesInTwenty) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  int held = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    Regression regression;
    for (int row = 0; row < 30; ++row) {
      Terms inputs;
      double output = 0.5 * normal(random);
      for (int i = 0; i < kVariables; ++i)
        output += i * inputs.emplace_back(Term{i, 1 + normal(random)}).factor;
      regression.add(inputs, {&output, 1});
    }
    const Posterior fit = regression.solve(weak_beliefs(), std::vector<Limits>(kVariables), 0.5);
    const Terms difference{{3, 1}, {1, -1}};
    held += std::abs(fit.mean(difference) - 2) < kZ95 * std::sqrt(fit.variance(difference));
  }
  EXPECT_NEAR(held, 950, 25);
}

TEST(Regression, WhatALimitTakesFromOneVariableGoesToItsPartner) {
  Regression regression;
  const double sum = 1, difference = 3;
  regression.add({{0, 100}, {1, 100}}, std::array{100 * sum});
  regression.add({{0, 1}, {1, -1}}, std::array{difference});
  const Posterior fit = regression.solve(weak_beliefs(), std::vector<Limits>(kVariables, {0}), 1);
  EXPECT_NEAR(fit.means[0][0], sum, 1e-3);
  EXPECT_EQ(fit.means[0][1], 0);
}

RC_GTEST_PROP(Timeline, DividesTimeAsCountingEachMicrosecondWould, (uint32_t seed, uint8_t count)) {
  std::mt19937 random(seed);
  DeviceTrace trace;
  std::array<int, 1100> kernels{}, copies{};
  for (int i = 0; i < count % 40; ++i) {
    const Nanos start = random() % 1000, end = start + random() % 100;
    Operation operation{start * kMicrosecond, end * kMicrosecond, 1, static_cast<int32_t>(random() % 3)};
    if (random() % 4 == 0) operation.kind = OperationKind::copy;
    trace.add(operation, 0, kNever);
    for (Nanos time = start; time < end; ++time)
      ++(operation.kind == OperationKind::kernel ? kernels : copies)[time];
  }
  for (Nanos time = 0; time < 2 * kMillisecond; time += random() % kMillisecond) trace.advance(time);
  trace.advance(2 * kMillisecond);

  double kernel_us = 0, copy_us = 0, overlap_us = 0, board_s = 0;
  for (size_t time = 0; time < kernels.size(); ++time) {
    kernel_us += kernels[time] > 0;
    copy_us += kernels[time] == 0 && copies[time] > 0;
    overlap_us += std::max(0, kernels[time] - 1);
  }
  for (CellId id = 0; id < trace.cells.size(); ++id) board_s += trace.cells[id].board_s;
  const TraceSummary& totals = trace.timeline.totals();
  RC_ASSERT(std::round(1e6 * totals.kernel_s) == kernel_us);
  RC_ASSERT(std::round(1e6 * totals.copy_s) == copy_us);
  RC_ASSERT(std::round(1e6 * totals.overlap_s) == overlap_us);
  RC_ASSERT(std::round(1e6 * board_s) == kernel_us + copy_us);
}

RC_GTEST_PROP(KernelNames, AnyTextShortensToSomethingNoLonger, ()) {
  const auto parts = *rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
      "void ", "f", "Op", "::", "<", ">", "(", ")", "(anonymous namespace)::", "float", ", ", "4", "\xff"));
  std::string signature;
  for (const std::string& part : parts) signature += part;
  const std::string name = short_name(signature);
  RC_ASSERT(name.size() <= signature.size() + 1);
  RC_ASSERT(name.empty() == signature.empty());
}

}  // namespace
}  // namespace gpuscope
