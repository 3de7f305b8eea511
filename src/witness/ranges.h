#pragma once

// The ranges that are open on each thread, and which of them launched each piece of GPU work.

#include <cstdint>
#include <string_view>

namespace gpuscope::witness {

/// `key` is what end_range() will be given: a domain for pushed ranges, or a started range's id.
void begin_range(uint64_t key, std::string_view name);
/// Closes this thread's latest range with that key or, if `any_thread`, whichever thread's has it.
void end_range(uint64_t key, bool any_thread);
/// For a forked child.
void forget_ranges();

/// Remembers the calling thread's range for the CUDA call with this correlation id.
void note_launch(uint32_t correlation);
/// A Name id, or 0. Hold the Journal's mutex.
uint32_t range_of_launch(uint32_t correlation);

}  // namespace gpuscope::witness
