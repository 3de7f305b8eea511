#pragma once

// Shows regions to a `gpuscope run` around this process. One with --kernels sees them as NVTX ranges instead.

#include <string_view>

#include "util/clock.h"

namespace gpuscope::run_link {

/// An id for the name, or 0 if no run is listening.
uint32_t announce(std::string_view name);
void add(uint32_t name, int thread, Nanos start, Nanos end);
void flush();
void after_fork();

}  // namespace gpuscope::run_link
