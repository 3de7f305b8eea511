#include "analysis/occupants.h"

#include <algorithm>

namespace gpuscope {
namespace {

// Power rises while a context is still being made, and falls some time after it is delisted.
constexpr Nanos kEdge = 300 * kMillisecond;
// The driver lists a process while its context is being made; the witness reports when that is done.
constexpr Nanos kListedBeforeWitness = 1500 * kMillisecond;
constexpr Nanos kShareLag = 300 * kMillisecond;
constexpr double kSmallestContextBytes = 200 << 20;
constexpr Nanos kHiddenAfter = 2 * kSecond;

auto first_from(const std::deque<Census>& polls, Nanos time) {
  return std::ranges::lower_bound(polls, time, {}, [](const Census& census) { return census.state.time; });
}

double total_share(const Census& census) {
  double sum = 0;
  for (const ProcessReading& process : census.processes) sum += process.share.value_or(0);
  return sum;
}

}  // namespace

Occupants::Occupants(const Session& session) : session_(session) {}

void Occupants::add(const StateReading& state, std::vector<ProcessReading> processes) {
  if (!polls_.empty() && state.time <= polls_.back().state.time) return;
  first_poll_ = std::min(first_poll_, state.time);
  Maybe unlisted_bytes = state.memory_used_bytes;
  for (const ProcessReading& process : processes) {
    if (process.owner == Owner::foreign)
      foreign_.try_emplace(process.pid, Stay{state.time}).first->second.end = state.time;
    unlisted_bytes = unlisted_bytes && process.memory_bytes ? Maybe(*unlisted_bytes - *process.memory_bytes)
                                                            : std::nullopt;
  }
  const bool unlisted = session_.pid_namespace && state.listed && unlisted_bytes > kSmallestContextBytes;
  unlisted_since_ = unlisted ? std::min(unlisted_since_, state.time) : kNever;
  const bool hidden = unlisted_since_ == first_poll_ || state.time - unlisted_since_ > kHiddenAfter;
  polls_.push_back({state, std::move(processes), hidden});
}

void Occupants::add(const Evidence& evidence, int device) {
  if (evidence.clue == Clue::witness_offered) witness_offered_ = true;
  if (evidence.clue == Clue::kernel) first_kernel_ = std::min(first_kernel_, evidence.time);
  if (evidence.clue == Clue::context && evidence.device == device) {
    const auto starting = starting_.find(evidence.pid);
    witnessed_.try_emplace(
        evidence.pid, Stay{evidence.time, kNever, starting != starting_.end() ? starting->second : -kNever});
  }
  if (evidence.clue == Clue::cuda_starting || evidence.clue == Clue::initialised)
    starting_[evidence.pid] = evidence.time;
  if (evidence.clue == Clue::exited) starting_.erase(evidence.pid);
  if (const auto stay = witnessed_.find(evidence.pid);
      evidence.clue == Clue::exited && stay != witnessed_.end()) {
    stay->second.end = evidence.time;
  }
}

// If the driver lists no more pids than we are known to have contexts, there is room for nobody else.
bool Occupants::all_witnessed(const Census& census) const {
  const auto alive = std::ranges::count_if(witnessed_, [&](const auto& entry) {
    return entry.second.start <= census.state.time && census.state.time < entry.second.end;
  });
  return std::ranges::count(census.processes, Owner::foreign, &ProcessReading::owner) <= alive;
}

// A pid from another namespace is ours if it appeared just as the witness saw a context made, and no more
// pids appeared then than the witness can account for.
Owner Occupants::owner_of(const ProcessReading& process) const {
  if (process.owner != Owner::foreign) return process.owner;
  if (session_.mode != Mode::run) return session_.mode == Mode::attach ? Owner::foreign : Owner::other;
  const auto stay = foreign_.find(process.pid);
  if (stay == foreign_.end()) return Owner::foreign;
  const Nanos appeared = stay->second.start;
  if (appeared == first_poll_) return Owner::other;
  if (!witness_offered_) return Owner::foreign;
  // Between the polls that could first have listed a context of ours.
  const auto listed_from = [&](const Stay& ours) {
    return std::max(ours.start - kListedBeforeWitness, ours.earliest - session_.period);
  };
  const auto listed_by = [&](const Stay& ours) { return ours.start + session_.period + kEdge; };
  Stay span{kNever, -kNever};
  int64_t ours = 0;
  for (const auto& [pid, context] : witnessed_) {
    if (appeared < listed_from(context) || appeared > listed_by(context)) continue;
    span = {std::min(span.start, listed_from(context)), std::max(span.end, listed_by(context))};
  }
  if (span.start == kNever) return Owner::other;
  for (const auto& [pid, context] : witnessed_)
    ours += listed_from(context) <= span.end && listed_by(context) >= span.start;
  const auto listed = std::ranges::count_if(foreign_, [&](const auto& entry) {
    return entry.second.start != first_poll_ && entry.second.start >= span.start &&
           entry.second.start <= span.end;
  });
  return listed <= ours ? Owner::own : Owner::foreign;
}

const Census* Occupants::nearest(Nanos time) const {
  if (polls_.empty()) return nullptr;
  auto best = first_from(polls_, time);
  if (best == polls_.end() ||
      (best != polls_.begin() && time - std::prev(best)->state.time < best->state.time - time)) {
    --best;
  }
  return std::abs(best->state.time - time) <= std::max(kSecond, 2 * session_.period) ? &*best : nullptr;
}

std::map<int, double> Occupants::shares_seen(Nanos time, Nanos from, Nanos to) const {
  std::map<int, double> seen;
  const auto gather = [&](auto poll, auto end) {
    for (; poll != end && total_share(*poll) > 0 && std::abs(poll->state.time - time) <= 2 * kShareReach;
         ++poll) {
      if (poll->state.time < from || poll->state.time > to) continue;
      for (const ProcessReading& process : poll->processes) seen[process.pid] += process.share.value_or(0);
    }
  };
  const auto here = first_from(polls_, time);
  gather(here, polls_.end());
  gather(std::make_reverse_iterator(here), polls_.rend());
  return seen;
}

// While the GPU's activity stays level, the same processes are at work, so only that time is asked.
std::optional<Census> Occupants::smoothed(Nanos time, const ActivitySignal& activity) const {
  const Census* found = nearest(time);
  if (found == nullptr) return std::nullopt;
  Census census = *found;
  const double busy = total_share(census);
  if (busy <= 0) return census;
  std::map<int, double> seen;
  if (const auto level = activity.plateau(time, 2 * kShareReach))
    seen = shares_seen(census.state.time, level->first + kShareLag, level->second);
  if (seen.empty()) seen = shares_seen(census.state.time, time - kShareReach, time + kShareReach);
  double all = 0;
  for (const ProcessReading& process : census.processes) {
    const bool too_early = first_kernel_ != kNever && time < first_kernel_ && !(process.share > 0);
    if (too_early && owner_of(process) == Owner::own) seen[process.pid] = 0;
    all += seen[process.pid];
  }
  if (all <= 0) return census;
  for (ProcessReading& process : census.processes) process.share = busy * seen[process.pid] / all;
  return census;
}

bool Occupants::shared() const {
  return !polls_.empty() &&
         std::ranges::any_of(polls_.back().processes, [](const auto& p) { return p.share.has_value(); });
}

void Occupants::count(const Census& census, bool current, Presence& presence) const {
  bool own = false;
  bool others = census.hidden_tenant;
  const bool only_ours = all_witnessed(census);
  for (const ProcessReading& process : census.processes) {
    // A process that has died is delisted before its exit is seen, and the one that is left is not ours.
    const bool earlier_tenant = session_.mode == Mode::run && owner_of(process) == Owner::other;
    const Owner owner =
        process.owner == Owner::foreign && only_ours && !earlier_tenant ? Owner::own : owner_of(process);
    own |= owner == Owner::own;
    others |= owner == Owner::other;
    presence.unsure |= owner == Owner::foreign;
    (owner == Owner::own ? presence.own_ran_near : presence.others_ran_near) |= process.share > 0;
    if (!current) continue;
    Maybe& share = owner == Owner::own ? presence.own_share : presence.others_share;
    if (process.share) share = share.value_or(0) + *process.share;
    if (owner == Owner::own && process.memory_bytes) {
      presence.own_memory_bytes = presence.own_memory_bytes.value_or(0) + *process.memory_bytes;
    }
  }
  presence.own &= own;
  presence.own_near |= own;
  presence.others |= others;
  presence.others_throughout &= others;
  presence.others_ran_near |= census.hidden_tenant;
}

Presence Occupants::presence(Nanos start, Nanos end, const ActivitySignal& activity) const {
  Presence presence;
  const std::optional<Census> current = smoothed(start + (end - start) / 2, activity);
  if (current && current->state.listed) {
    presence.known = presence.own = presence.others_throughout = true;
    count(*current, true, presence);
    for (auto it = first_from(polls_, start - kEdge); it != polls_.end() && it->state.time <= end + kEdge;
         ++it) {
      if (it->state.time == current->state.time || !it->state.listed) continue;
      // Being listed at the polls on both sides of the slice is enough for "throughout".
      const bool beside =
          it->state.time >= start - session_.period && it->state.time <= end + session_.period;
      const bool own = presence.own;
      count(*it, false, presence);
      if (!beside) presence.own = own;
    }
  }
  for (const auto& [pid, stay] : witnessed_) {
    presence.own_near |= stay.start - kEdge < end && start - kEdge < stay.end;
  }
  return presence;
}

void Occupants::forget_before(Nanos time) {
  while (polls_.size() > 1 && polls_[1].state.time < time) polls_.pop_front();
  const auto over = [&](const auto& entry) { return entry.second.end < time - kListedBeforeWitness; };
  std::erase_if(witnessed_, over);
  std::erase_if(foreign_, over);
}

}  // namespace gpuscope
