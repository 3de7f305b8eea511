#include "analysis/trace/activity_fit.h"

#include <cmath>

namespace gpuscope {
namespace {

constexpr int kSlots = 768;
constexpr Nanos kLongestSample = 250 * kMillisecond;
// What a share may be before any sample is seen, and how far apart two shapes of one kernel may be.
constexpr double kUsualShare = 0.2;
constexpr double kAnyKernel = 0.35;
constexpr double kSameKernel = 0.2;
constexpr double kFirstNoise = 0.05;
constexpr double kLeastNoise = 0.01;
// A kernel ramps up and tails off, and its stamps are not exact. In a fixed order that shifts this much of
// each launch's activity to a neighbour, however many launches there are.
constexpr double kLeak_s = 1.5e-6;
constexpr double kCounterDeviation = 0.005;
constexpr int kSamplesBetweenDropouts = 20;

constexpr unsigned bit(Share share) { return 1U << static_cast<unsigned>(share); }

}  // namespace

ActivityFit::ActivityFit() : slots_(kSlots, [](const CellKey& key) { return key.kernel(); }) {}

void ActivityFit::observe(const ActivityReading& reading, const Timeline& timeline, const Cells& cells) {
  const Conditions* conditions = timeline.conditions_at(reading.start);
  if (reading.end - reading.start > kLongestSample || conditions == nullptr) return;
  if (conditions->phase == Phase::joint_work || conditions->phase == Phase::others_work) return;
  const double seconds = to_seconds(reading.end - reading.start);
  double filled = 0;
  bool took_turns = false;
  timeline.for_each(reading.start, reading.end, [&](const Piece& piece) {
    const double part = to_seconds(piece.end - piece.start) / seconds;
    inputs_.add(slots_.of(piece.cell), part);
    filled += part * cells[piece.cell].fill.value().value_or(0);
    took_turns |= piece.running < 1;
  });
  Terms inputs = inputs_.take();
  if (inputs.empty() || took_turns) return;

  // A few times a second the SM counters lose nearly all of a sample in mid-kernel.
  const bool dropout = reading.shares[Share::sm].value_or(1) < 0.1 * std::min(1.0, filled);
  since_dropout_ = std::min(since_dropout_ + 1, kSamplesBetweenDropouts);
  if (dropout && since_dropout_ == kSamplesBetweenDropouts) {
    since_dropout_ = 0;
    return;
  }
  timeline.for_each(reading.start, reading.end, [&](const Piece& piece) {
    sampled_s_[piece.cell] += to_seconds(piece.end - piece.start);
  });
  unsigned shares = 0;
  EnumMap<Share, double> outputs;
  for (const Share share : every<Share>()) {
    if (reading.shares[share]) shares |= bit(share), outputs[share] = *reading.shares[share];
  }
  by_shares_.try_emplace(shares, kCount<Share>).first->second.add(std::move(inputs), outputs.values);
}

void ActivityFit::advance(const Timeline& timeline, size_t pieces, const Cells& cells) {
  has_samples_ |= !waiting_.empty();
  if (!has_samples_) return;
  sampled_s_.resize(cells.size());
  slots_.place(timeline, pieces, cells, [&](int slot) {
    for (auto& [shares, regression] : by_shares_) regression.merge(slot, 0);
  });
  for (; !waiting_.empty() && waiting_.front().end <= timeline.reached(); waiting_.pop_front()) {
    observe(waiting_.front(), timeline, cells);
  }
}

std::vector<Belief> ActivityFit::beliefs(const Cells& cells) const {
  std::vector<Belief> beliefs;
  beliefs.reserve(2 * slots_.size());
  for (int slot = 0; slot < slots_.size(); ++slot) beliefs.push_back({{{slot, 1}}, kUsualShare, kAnyKernel});
  std::vector<bool> tied(slots_.size());
  std::map<uint64_t, int> first_of_kernel;
  for (CellId id = 0; id < cells.size(); ++id) {
    const int slot = slots_.of(id);
    if (slot == 0 || tied[slot]) continue;
    tied[slot] = true;
    const auto [first, is_first] = first_of_kernel.try_emplace(cells[id].key.kernel(), slot);
    if (!is_first) beliefs.push_back({{{slot, 1}, {first->second, -1}}, 0, kSameKernel});
  }
  return beliefs;
}

ActivityFit::Result ActivityFit::solve(const Cells& cells) const {
  Result result(*this, cells);
  const std::vector<Belief> prior = beliefs(cells);
  const std::vector<Limits> limits(slots_.size(), {0, 1});
  std::map<std::vector<unsigned>, size_t> solved;  // Shares from the same samples are solved together.
  for (const Share share : every<Share>()) {
    std::vector<unsigned> sets;
    unsigned common = ~0U;
    for (const auto& [shares, regression] : by_shares_) {
      if ((shares & bit(share)) != 0) sets.push_back(shares), common &= shares;
    }
    if (sets.empty()) continue;
    const auto [entry, added] = solved.try_emplace(sets, result.posteriors_.size());
    result.posterior_of_[share] = entry->second;
    if (!added) continue;
    Regression all(kCount<Share>);
    for (const unsigned shares : sets) all += by_shares_.at(shares);
    // A share that only some of these samples have would pass for noise.
    for (const Share other : every<Share>()) {
      if ((common & bit(other)) == 0) all.drop_output(static_cast<size_t>(other));
    }
    const double noise = all.solve(prior, std::vector<Limits>(limits.size()), kFirstNoise).noise;
    result.posteriors_.push_back(all.solve(prior, limits, std::max(kLeastNoise, noise)));
  }
  return result;
}

Terms ActivityFit::Result::mean_of(CellIds ids) const {
  double seconds = 1e-12;
  for (const CellId id : ids) seconds += cells_[id].running_s;
  TermSum sum;
  for (const CellId id : ids) sum.add(fit_.slots_.of(id), cells_[id].running_s / seconds);
  return sum.take();
}

ActivityEstimate ActivityFit::Result::of(CellIds ids) const {
  double seconds = 0, sampled_s = 0, unknown = 0;  // `unknown` is a variance of activity times seconds.
  for (const CellId id : ids) {
    const Cell& cell = cells_[id];
    seconds += cell.running_s;
    if (id < fit_.sampled_s_.size()) sampled_s += fit_.sampled_s_[id];
    unknown += square(kLeak_s * cell.count);
    if (!fit_.slots_.own(id))
      unknown += square(cell.running_s * (fit_.slots_.of(id) == 0 ? kAnyKernel : kSameKernel));
  }
  if (sampled_s <= 0 || seconds <= 0) return {};
  const Terms mean = mean_of(ids);
  ActivityEstimate estimate;
  for (const Share share : every<Share>()) {
    if (const std::optional<size_t> index = posterior_of_[share]) {
      estimate.activity[share] = posteriors_[*index].mean(mean, static_cast<size_t>(share));
    }
  }
  derive_cuda_cores(estimate.activity);
  double variance = 0;
  for (const Posterior& posterior : posteriors_) variance = std::max(variance, posterior.variance(mean));
  estimate.error = kZ95 * std::sqrt(variance + unknown / square(seconds) + square(kCounterDeviation));
  return estimate;
}

double ActivityFit::Result::correlation(CellIds a, CellIds b) const {
  const Posterior& posterior = posteriors_.front();
  const Terms first = mean_of(a), second = mean_of(b);
  return posterior.covariance(first, second) /
         std::sqrt(posterior.variance(first) * posterior.variance(second) + 1e-30);
}

}  // namespace gpuscope
