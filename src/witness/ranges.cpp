#include "witness/ranges.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>

#include "witness/outbox.h"

namespace gpuscope::witness {
namespace {

constexpr size_t kMostLaunches = 1 << 19;
constexpr size_t kMostWaitingRanges = 1 << 17;
constexpr size_t kDeepest = 1000;

struct Open {
  uint64_t key = 0;
  uint32_t name = 0;
  Nanos start = 0;
};

struct Launch {
  uint32_t correlation = 0;
  uint32_t range = 0;
};

/// Guarded by the Journal's mutex.
struct State {
  int main_thread = getpid();
  std::map<int, std::vector<Open>> open;
  std::deque<Launch> launches;  // In order of correlation id.
};

std::atomic<State*> g_state = nullptr;

struct Thread {
  int id = 0;
  bool works_for_main = false;
};
thread_local Thread t_thread;

const Thread& this_thread() {
  if (t_thread.id != 0) return t_thread;
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  // PyTorch runs the backward pass on threads of its own, while the caller waits inside its ranges.
  return t_thread = {static_cast<int>(syscall(SYS_gettid)),
                     std::string_view(name.data()).starts_with("pt_autograd")};
}

uint32_t current_range(const State& state) {
  const Thread& thread = this_thread();
  auto ranges = state.open.find(thread.id);
  if (ranges == state.open.end() && thread.works_for_main) ranges = state.open.find(state.main_thread);
  return ranges != state.open.end() ? ranges->second.back().name : 0;
}

/// PyTorch's emit_nvtx() makes every name unique with such suffixes.
std::string_view without_counters(std::string_view name) {
  for (const char* suffix : {", seq = ", ", op_id = ", ", sizes = "})
    name = name.substr(0, name.find(suffix));
  return name;
}

/// Correlation ids wrap around.
bool earlier(uint32_t a, uint32_t b) { return static_cast<int32_t>(a - b) < 0; }

}  // namespace

void begin_range(uint64_t key, std::string_view name) {
  Journal& journal = Journal::get();
  const std::lock_guard lock(journal.mutex);
  if (g_state == nullptr) g_state = new State;
  State& state = *g_state;
  const uint32_t id = journal.name(current_range(state), without_counters(name));
  std::vector<Open>& open = state.open[this_thread().id];
  if (open.size() >= kDeepest) open.erase(open.begin());  // The program never closes them.
  open.push_back({key, id, now()});
}

void end_range(uint64_t key, bool any_thread) {
  Journal& journal = Journal::get();
  std::unique_lock lock(journal.mutex);
  if (g_state == nullptr) return;
  auto& open = g_state.load()->open;
  for (auto thread = open.begin(); thread != open.end(); ++thread) {
    if (!any_thread && thread->first != this_thread().id) continue;
    std::vector<Open>& ranges = thread->second;
    const auto range = std::ranges::find(ranges.rbegin(), ranges.rend(), key, &Open::key);
    if (range == ranges.rend()) continue;
    journal.pending.add(
        Range{.start = range->start, .end = now(), .thread = thread->first, .name = range->name});
    ranges.erase(std::next(range).base());
    if (ranges.empty()) open.erase(thread);
    break;
  }
  // Until CUDA starts there is no thread of ours to send them.
  if (journal.pending.all<Range>().size() < kMostWaitingRanges) return;
  lock.unlock();
  journal.flush();
}

void forget_ranges() {
  g_state = nullptr;
  t_thread = {};
}

void note_launch(uint32_t correlation) {
  if (g_state == nullptr) return;
  const std::lock_guard lock(Journal::get().mutex);
  State& state = *g_state;
  const uint32_t range = current_range(state);
  if (range == 0) return;
  auto place = state.launches.end();
  while (place != state.launches.begin() && earlier(correlation, std::prev(place)->correlation)) --place;
  state.launches.insert(place, {correlation, range});
  if (state.launches.size() > kMostLaunches) state.launches.pop_front();
}

uint32_t range_of_launch(uint32_t correlation) {
  if (g_state == nullptr) return 0;
  const std::deque<Launch>& launches = g_state.load()->launches;
  const auto launch = std::ranges::lower_bound(launches, correlation, earlier, &Launch::correlation);
  return launch != launches.end() && launch->correlation == correlation ? launch->range : 0;
}

}  // namespace gpuscope::witness
