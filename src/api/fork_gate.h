#pragma once

#include <mutex>

namespace gpuscope {

/// Hold this while in NVML. A child forked meanwhile would inherit NVML's locks as taken, and could never
/// sample, so a fork waits a moment for it.
std::unique_lock<std::mutex> hold_off_forks();

}  // namespace gpuscope
