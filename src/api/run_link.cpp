#include "api/run_link.h"

#include "witness/outbox.h"

namespace gpuscope::run_link {
namespace {

using witness::Journal;

// Between two polls. A program can end regions faster than a recording can take them.
constexpr size_t kMostWaiting = 20'000;

}  // namespace

uint32_t announce(std::string_view name) {
  if (witness::depth().value_or(Depth::kernels) == Depth::kernels) return 0;
  const std::lock_guard lock(Journal::get().mutex);
  return Journal::get().name(0, name);
}

void add(uint32_t name, int thread, Nanos start, Nanos end) {
  const std::lock_guard lock(Journal::get().mutex);
  Batch& pending = Journal::get().pending;
  if (pending.all<Range>().size() < kMostWaiting) return pending.add(Range{start, end, 0, thread, name});
  if (pending.all<Loss>().empty()) pending.add(Loss{"regions_too_frequent", 0});
  ++pending.all<Loss>().back().count;
}

void flush() { Journal::get().flush(); }
void after_fork() { Journal::start_afresh(); }

}  // namespace gpuscope::run_link
