#include "api/region_book.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "api/run_link.h"
#include "util/error.h"

namespace gpuscope {
namespace {

// A program that puts a step number in its names must not grow without end.
constexpr size_t kMostNames = 4096;
constexpr std::string_view kFurtherNames = "(further names)";

void stamp(Region& region, bool is_end, Nanos time) {
  for (RegionTimes* times : {&region.times, &region.totals->times})
    is_end ? times->leave(time) : times->enter(time);
  if (!is_end) region.start = time;
  if (is_end && region.totals->linked_name != 0)
    run_link::add(region.totals->linked_name, region.thread, region.start, time);
}

}  // namespace

std::shared_ptr<Account> RegionBook::totals_for(std::string_view name, Timing timing) {
  auto& named = totals_[timing];
  if (const auto found = named.find(name); found != named.end()) return found->second;
  if (named.size() >= kMostNames && name != kFurtherNames) return totals_for(kFurtherNames, timing);
  Account account{.name = std::string(name), .timing = timing, .linked_name = run_link::announce(name)};
  return named.emplace(name, std::make_shared<Account>(std::move(account))).first->second;
}

std::shared_ptr<Region> RegionBook::begin(std::string_view name, Timing timing, void* stream) {
  auto region = std::make_shared<Region>();
  region->name = name;
  region->timing = timing;
  region->stream = stream;
  if (timing == Timing::wait) cuda::wait_for_work();
  auto marker = timing == Timing::stream ? std::make_unique<cuda::Marker>(stream) : nullptr;

  const std::lock_guard lock(mutex_);
  region->totals = totals_for(name, timing);
  if (region->totals->linked_name != 0) region->thread = static_cast<int>(syscall(SYS_gettid));
  region->place = awaited_.insert(awaited_.end(), region);
  marker ? queued_.push_back({region, false, std::move(marker), now()}) : stamp(*region, false, now());
  return region;
}

void RegionBook::end(const std::shared_ptr<Region>& region) {
  if (region->timing == Timing::wait) cuda::wait_for_work();
  std::unique_ptr<cuda::Marker> marker;
  std::exception_ptr failure;
  try {
    if (region->timing == Timing::stream) marker = std::make_unique<cuda::Marker>(region->stream);
  } catch (const Error&) {
    failure =
        std::current_exception();  // The region must end all the same, or its name's totals never would.
  }
  const std::lock_guard lock(mutex_);
  if (std::exchange(region->ended, true)) throw UsageError("the region has already ended");
  region->timing == Timing::stream ? queued_.push_back({region, true, std::move(marker), now()})
                                   : stamp(*region, true, now());
  if (failure) std::rethrow_exception(failure);
}

bool RegionBook::has_ended(const Region& region) {
  const std::lock_guard lock(mutex_);
  return region.ended;
}

void RegionBook::abandon(Region& region) {
  const std::lock_guard lock(mutex_);
  if (const auto place = std::exchange(region.place, std::nullopt)) awaited_.erase(*place);
}

Nanos RegionBook::read_markers() {
  const Nanos present = now();
  {
    const std::lock_guard lock(mutex_);
    std::ranges::move(queued_, std::back_inserter(unreached_));
    queued_.clear();
  }
  cuda::MarkerClock clock;
  std::vector<Queued> reached;
  std::set<const Region*> held_up;  // So that an end is never stamped before its start.
  for (Queued& queued : std::exchange(unreached_, {})) {
    Region& region = *queued.region;
    std::optional<Nanos> time = queued.time;
    try {
      if (!held_up.contains(&region) && !queued.marker)
        throw Error("the region's end could not be put on its stream");
      time = held_up.contains(&region) ? std::nullopt : clock.time_of(*queued.marker);
    } catch (const Error& error) {
      region.marker_failure = error.what();
    }
    if (time) queued.time = region.last_reached = std::max(*time, region.last_reached);
    if (!time) held_up.insert(&region);
    (time ? reached : unreached_).push_back(std::move(queued));
  }
  std::ranges::stable_sort(reached, {}, &Queued::time);
  const std::lock_guard lock(mutex_);
  for (const Queued& queued : reached) stamp(*queued.region, queued.is_end, queued.time);
  return unreached_.empty() ? present : unreached_.front().time;
}

std::vector<Due> RegionBook::take_due(Nanos limit) {
  std::vector<Due> due;
  const std::lock_guard lock(mutex_);
  for (auto& named : totals_.values) {
    for (auto& [name, account] : named) {
      if (auto stretches = account->times.take(limit); !stretches.empty())
        due.push_back({account, std::move(stretches)});
    }
  }
  std::erase_if(awaited_, [&](const std::shared_ptr<Region>& region) {
    std::vector<Stretch> stretches = region->times.take(limit);
    if (stretches.empty()) return false;
    const bool last = region->times.empty();
    due.push_back({region, std::move(stretches), last});
    if (last) region->place.reset();
    return last;
  });
  return due;
}

std::vector<std::shared_ptr<Account>> RegionBook::totals() {
  std::vector<std::shared_ptr<Account>> all;
  const std::lock_guard lock(mutex_);
  for (const auto& named : totals_.values) {
    for (const auto& [name, account] : named) all.push_back(account);
  }
  return all;
}

}  // namespace gpuscope
