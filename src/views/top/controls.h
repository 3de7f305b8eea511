#pragma once

#include <optional>
#include <string>

#include "analysis/live.h"

namespace gpuscope::top {

/// A character, or one of the values below.
using Key = char32_t;

namespace key {
constexpr Key kEscape = 0x1b, kEnter = '\n', kErase = 0x7f;
constexpr Key kUp = 0x110000, kDown = kUp + 1, kLeft = kUp + 2, kRight = kUp + 3;
constexpr Key kPageUp = kUp + 4, kPageDown = kUp + 5;
}  // namespace key

/// The orders of the process table, as its columns stand.
enum class Order { gpu, pid, user, memory, busy, power, energy, state, command };
constexpr auto names(Order) {
  return name_list("GPU", "PID", "USER", "MEMORY", "BUSY", "POWER", "ENERGY", "STATE", "COMMAND");
}

/// What the user has chosen to see.
struct Controls {
  std::optional<int> gpu;  ///< Show this one alone.
  size_t zoom = 0;         ///< Into kZoomSteps.
  Order order = Order::gpu;
  bool reversed = false;
  int scroll = 0;  ///< Drawing brings it into range.
  std::string filter;
  bool typing = false;  ///< Keys go to the filter.
  bool paused = false;
  bool help = false;
  bool quit = false;

  void press(Key pressed, const LiveState& state);
};

}  // namespace gpuscope::top
