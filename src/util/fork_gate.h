#pragma once

#include <mutex>

namespace gpuscope {

/// A thread of ours in the user's process holds this while it is in NVIDIA's libraries. A child forked
/// meanwhile would inherit their locks as taken, and hang in its first call, so a fork waits a moment for it.
std::unique_lock<std::mutex> hold_off_forks();

}  // namespace gpuscope
