#pragma once

// Kernel, copy and memset records, from CUPTI into the Journal.

#include "witness/cupti.h"

namespace gpuscope::witness {

CUptiResult start_tracing();
/// Sends the records that are complete. Never call this or stop_tracing() from a CUPTI callback.
void flush_trace();
/// Sends all that is left and says that the trace is whole.
void stop_tracing();

}  // namespace gpuscope::witness
