#pragma once

// The program's own CUDA driver, if it has loaded one. Nothing here loads it, initialises it or makes a
// context, so a program that does not use the GPU still does not.

#include <optional>
#include <string>
#include <vector>

#include "util/clock.h"

namespace gpuscope::cuda {

/// Waits for the work in this thread's context and in every device's primary context.
void wait_for_work();

/// The UUIDs, as NVML spells them, of the devices whose primary context is open.
std::vector<std::string> open_devices();

/// Keeps the calling thread's queries from breaking a graph capture on another thread.
void stay_out_of_captures();

/// A point in a stream's queue.
class Marker {
 public:
  /// Throws Error.
  explicit Marker(void* stream);
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker();

 private:
  friend class MarkerClock;

  void* context_ = nullptr;
  void* event_ = nullptr;
};

/// Puts markers on our clock, by timing them against a new event whose moment is known. Use one briefly.
class MarkerClock {
 public:
  MarkerClock() = default;
  MarkerClock(const MarkerClock&) = delete;
  MarkerClock& operator=(const MarkerClock&) = delete;
  ~MarkerClock();

  /// Empty while the stream has not got there. Throws Error if it never will.
  std::optional<Nanos> time_of(const Marker& marker);

 private:
  struct Anchor {
    void* context = nullptr;
    void* stream = nullptr;
    void* event = nullptr;
    std::optional<Nanos> time;
  };

  const Anchor& anchor_in(void* context);

  std::vector<Anchor> anchors_;
};

}  // namespace gpuscope::cuda
