#pragma once

// What gpuscope and its counter helper say to each other.
//
// The helper is started as `gpuscope-counters PERIOD_NS all|lean ID=UUID...`, where `lean` leaves out the
// integer and FP64 pipes. It writes one reply when sampling has begun, then one for each line that it reads,
// and exits at the end of its input. A reply is any number of
//
//     activity DEVICE START END SHARE...    one value or "-" for each Share
//     note DEVICE KIND KEY TEXT
//     loss NAME COUNT
//
// and then "mark TIME", or "end" if no GPU is being sampled any more.

#include <string>
#include <string_view>

#include "samples/batch.h"

namespace gpuscope {

constexpr std::string_view kCounterHelper = "gpuscope-counters";

/// A batch's activity, notes and losses. A mark of kNever becomes "end".
std::string encode_reply(const Batch& batch);

/// Adds one line of a reply to `batch`, and returns whether it was the last. NVIDIA's libraries may print
/// lines of their own, which are skipped.
bool decode_reply_line(std::string_view line, Batch& batch);

/// Notes that say why a device's shares beyond `busy` are missing, should no other source give them.
void explain_missing_shares(int device, const std::string& reason, Batch& batch);

}  // namespace gpuscope
