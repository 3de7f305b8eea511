#include "analysis/job.h"

#include <algorithm>

#include "analysis/combine.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// A lead counts if it is this much of the other ranks' median, and at least this long.
constexpr double kLateShare = 0.05;
constexpr double kHeavyShare = 0.1;
constexpr double kLeastLead_s = 0.5;

double end_of(const Rank& rank) { return rank.start_s + rank.summary.duration_s; }

Maybe work_of(const Rank& rank, Share measure) {
  double seconds = 0;
  for (const DeviceSummary& device : rank.summary.devices) {
    if (!device.own_activity[measure]) return std::nullopt;
    seconds += *device.own_activity[measure] * device.duration_s;
  }
  return rank.summary.devices.empty() ? std::nullopt : Maybe(seconds);
}

/// The median of a figure over the other ranks that have it.
Maybe usual(const std::vector<Rank>& ranks, const Rank& apart, auto&& figure) {
  std::vector<double> values;
  for (const Rank& rank : ranks) {
    const Maybe value = figure(rank);
    if (value && &rank != &apart) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Maybe clock_of(const Rank& rank) {
  return rank.summary.devices.empty() ? std::nullopt : rank.summary.devices.front().busy_clock_mhz;
}

std::string likely_cause(const std::vector<Rank>& ranks, const Rank& rank) {
  if (rank.summary.verdict.gpu_used == Answer::no) return " It did not use a GPU.";
  const Maybe clock = clock_of(rank);
  const Maybe others = usual(ranks, rank, clock_of);
  if (!clock || !others || *clock > 0.95 * *others) return "";
  const std::string throttle = join(rank.summary.devices.front().throttle_reasons, ", ");
  return format(" Its GPU ran at {:.0f} MHz against {:.0f}{}.", *clock, *others,
                throttle.empty() ? "" : ", held back by " + throttle);
}

std::optional<Straggler> find_straggler(const std::vector<Rank>& ranks) {
  if (ranks.size() < 2) return std::nullopt;
  const auto blame = [&](const Rank& rank, const std::string& reason) {
    return Straggler{static_cast<size_t>(&rank - ranks.data()), reason + likely_cause(ranks, rank)};
  };
  // It must also have run longer, or a host whose clock is ahead would always be blamed.
  const auto duration_of = [](const Rank& rank) { return rank.summary.duration_s; };
  const Rank& longest = *std::ranges::max_element(ranks, {}, duration_of);
  for (const Rank* rank : {&*std::ranges::max_element(ranks, {}, end_of), &longest}) {
    const double duration = *usual(ranks, *rank, duration_of);
    const double late = std::min(end_of(*rank) - *usual(ranks, *rank, end_of), duration_of(*rank) - duration);
    if (late > std::max(kLeastLead_s, kLateShare * duration)) {
      return blame(*rank, format("It finished {:.1f} s after the median rank.", late));
    }
  }
  // Ranks that wait for each other at every step all finish together.
  const auto work = [](const Rank& rank) { return rank.work_s; };
  const Rank& heaviest = *std::ranges::max_element(ranks, {}, work);
  const Maybe others = usual(ranks, heaviest, work);
  if (!others || *heaviest.work_s - *others <= std::max(kLeastLead_s, kHeavyShare * *others)) {
    return std::nullopt;
  }
  return blame(heaviest, format("Its GPU worked for {:.1f} s, and the median rank's for {:.1f} s.",
                                *heaviest.work_s, *others));
}

/// That of the rank that got least far, so that one rank on the CPU is not hidden by the rest.
Verdict weakest_verdict(const std::vector<Rank>& ranks) {
  const Rank& weakest = *std::ranges::min_element(ranks, {}, [](const Rank& rank) {
    const Answer used = rank.summary.verdict.gpu_used;
    return std::tuple(used != Answer::no, used == Answer::yes, rank.summary.verdict.busy_share);
  });
  Verdict verdict = weakest.summary.verdict;
  verdict.evidence.insert(verdict.evidence.begin(),
                          "this is the verdict of the weakest rank, " + weakest.file);
  return verdict;
}

Summary overall(const Job& job) {
  Summary summary;
  const Rank& first = *std::ranges::min_element(job.ranks, {}, &Rank::start_s);
  summary.session = first.summary.session;
  summary.started_unix_ns = first.summary.started_unix_ns;
  summary.exit_code = 0;
  summary.verdict = weakest_verdict(job.ranks);
  for (const Rank& rank : job.ranks) {
    summary.duration_s = std::max(summary.duration_s, end_of(rank) - first.start_s);
    if (summary.exit_code.value_or(0) == 0 && rank.summary.exit_code != 0) {
      summary.exit_code = rank.summary.exit_code;
    }
    for (const auto& [kind, count] : rank.summary.data_loss) summary.data_loss[kind] += count;
  }
  for (const Board& board : job.boards) {
    const bool domain = board.figures.device.kind == DeviceKind::domain;
    (domain ? summary.power_domains : summary.devices).push_back(board.figures);
  }
  return summary;
}

}  // namespace

Job conclude_job(std::vector<Rank> ranks, std::vector<Board> boards) {
  Job job{std::move(ranks), std::move(boards)};
  const auto lacks_sm = [](const Rank& rank) {
    return work_of(rank, Share::busy) && !work_of(rank, Share::sm);
  };
  if (std::ranges::any_of(job.ranks, lacks_sm)) job.work_measure = Share::busy;
  for (Rank& rank : job.ranks) rank.work_s = work_of(rank, job.work_measure);
  job.summary = overall(job);
  if (!job.summary.devices.empty()) job.total = side_by_side(job.summary.devices);
  job.straggler = find_straggler(job.ranks);
  return job;
}

}  // namespace gpuscope
