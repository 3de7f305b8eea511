#pragma once

// What the CUDA driver itself tells, with no CUPTI. Never call the driver from inside cuInit or a callback.

namespace gpuscope::witness {

/// Waits for the program's cuInit, and reports how it went and which GPUs it sees. False if it failed.
bool report_initialisation();
/// Reports new primary contexts. False once every GPU has a context.
bool look_for_contexts();
/// Once for each GPU. Safe in a callback.
void report_context(int ordinal);

}  // namespace gpuscope::witness
