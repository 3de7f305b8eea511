#pragma once

#include <cstdint>
#include <ctime>

namespace gpuscope {

/// A time or a duration. Times are on CLOCK_BOOTTIME, which never steps and shows a suspend as a gap.
using Nanos = int64_t;

constexpr Nanos kMicrosecond = 1'000;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;
/// Later than any real time, with room to add a duration.
constexpr Nanos kNever = INT64_MAX / 2;

constexpr double to_seconds(Nanos duration) { return static_cast<double>(duration) * 1e-9; }
constexpr Nanos from_seconds(double seconds) { return static_cast<Nanos>(seconds * 1e9); }

inline Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

inline Nanos now() { return read_clock(CLOCK_BOOTTIME); }

/// What to subtract from a wall-clock stamp taken just now.
inline Nanos wall_offset() { return read_clock(CLOCK_REALTIME) - now(); }

inline timespec to_timespec(Nanos duration) {
  return {static_cast<time_t>(duration / kSecond), static_cast<long>(duration % kSecond)};
}

inline void sleep_for(Nanos duration) {
  const timespec time = to_timespec(duration);
  if (duration > 0) nanosleep(&time, nullptr);
}

}  // namespace gpuscope
