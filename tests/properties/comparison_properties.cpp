#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <random>

#include "analysis/compare/statistics.h"
#include "sources/counters/protocol.h"
#include "util/text.h"

namespace gpuscope {
namespace {

Observations exact(const std::vector<double>& values) {
  Observations runs;
  for (const double value : values) runs.emplace_back(Estimate{value});
  return runs;
}

Observations draw(std::mt19937& random, int count, double mean, double deviation) {
  std::vector<double> values(count);
  for (double& value : values) value = std::normal_distribution(mean, deviation)(random);
  return exact(values);
}

Change change_of(const Observations& a, const Observations& b) {
  return change_between(a, b, false).value_or(Change());
}

TEST(Comparison, MatchesStudentsTable) {
  // Mean 3, deviation sqrt(2.5), and t(4) = 2.776.
  EXPECT_NEAR(summarise(exact({1, 2, 3, 4, 5})).error.value_or(0), 2.776 * std::sqrt(0.5), 1e-3);
  // Equal sizes and variances leave Welch with 8 degrees of freedom: t = 2.306.
  const Change change = change_of(exact({101, 102, 103, 104, 105}), exact({111, 112, 113, 114, 115}));
  EXPECT_NEAR(change.difference_error.value_or(0), 2.306, 1e-3);
  EXPECT_EQ(change.direction, Direction::higher);
}

TEST(Comparison, IntervalsHoldTheTruthWithUnequalSpreads) {
  std::mt19937 random(1);
  constexpr int kTrials = 2000;
  int differences = 0;
  int ratios = 0;
  for (int i = 0; i < kTrials; ++i) {
    const Change change = change_of(draw(random, 5, 100, 5), draw(random, 8, 300, 3));
    differences += std::abs(change.difference - 200) <= change.difference_error ? 1 : 0;
    ratios += std::abs(change.relative.value_or(0) - 2) <= change.relative_error ? 1 : 0;
  }
  EXPECT_NEAR(differences, 0.95 * kTrials, 0.02 * kTrials);
  EXPECT_NEAR(ratios, 0.95 * kTrials, 0.02 * kTrials);
}

TEST(Comparison, ACommandSeldomDiffersFromItself) {
  std::mt19937 random(2);
  for (const double deviation : {0.1, 2.0, 30.0}) {
    int alarms = 0;
    for (int i = 0; i < 1000; ++i) {
      const Change change = change_of(draw(random, 3, 100, deviation), draw(random, 3, 100, deviation));
      alarms += change.direction != Direction::same ? 1 : 0;
    }
    EXPECT_LE(alarms, 50) << deviation;
  }
}

TEST(Comparison, ADoubtfulLevelCancelsOnlyAsFarAsBothSidesShareIt) {
  const auto runs = [](double joules, double error) { return Observations(3, Estimate{joules, error}); };
  EXPECT_EQ(change_of(runs(100, 20), runs(110, 20)).direction, Direction::higher);
  EXPECT_EQ(change_of(runs(100, 20), runs(110, 40)).direction, Direction::same);
}

RC_GTEST_PROP(Comparison, SwappingSidesMirrorsTheDifference, ()) {
  const auto side = rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(-1000, 1000)));
  const std::vector<int> a = *side;
  const std::vector<int> b = *side;
  const Change there = change_of(exact({a.begin(), a.end()}), exact({b.begin(), b.end()}));
  const Change back = change_of(exact({b.begin(), b.end()}), exact({a.begin(), a.end()}));
  RC_ASSERT(there.difference == -back.difference);
  RC_ASSERT(there.difference_error.has_value() == (a.size() > 1 && b.size() > 1));
  RC_ASSERT(std::abs(there.difference_error.value_or(0) - back.difference_error.value_or(0)) < 1e-6);
}

RC_GTEST_PROP(CounterProtocol, RepliesSurviveTheTripAndStrayLines,
              (int device, int64_t start, const std::string& text)) {
  Batch sent;
  ActivityReading reading{start, start / 2, device, ActivitySource::counters};
  for (Maybe& share : reading.shares.values) {
    if (*rc::gen::arbitrary<bool>()) share = *rc::gen::inRange(0, 10001) / 1e4;
  }
  sent.add(reading);
  sent.add(Note{device, NoteKind::info, "counters", text});
  sent.mark = start / 4;

  Batch got;
  int ends = 0;
  const std::string stream = "==PROF== " + printable(text) + '\n' + encode_reply(sent);
  for (const std::string_view line : split(stream, '\n')) ends += decode_reply_line(line, got) ? 1 : 0;
  RC_ASSERT(ends == 1 && got.mark == sent.mark);
  RC_ASSERT(got.all<ActivityReading>().at(0).start == start);
  RC_ASSERT(bool(got.all<ActivityReading>().at(0).shares.values == reading.shares.values));
  RC_ASSERT(got.all<Note>().at(0).text == printable(text));
}

}  // namespace
}  // namespace gpuscope
