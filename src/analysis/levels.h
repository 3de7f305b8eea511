#pragma once

#include <span>
#include <string>

#include "analysis/power_signal.h"

namespace gpuscope {

/// A power level, and how it moves with temperature.
struct Level {
  Estimate watts;
  Maybe temperature_c;  ///< At which `watts` holds.
  Estimate watts_per_c;
  std::string source;
  bool observed = false;  ///< Seen, settled, in this recording: worth remembering.

  Estimate at(Maybe temperature) const;
  StoredLevel stored(int device, LevelKind kind, std::string from) const {
    return {device, kind, watts.value, watts.error, temperature_c, std::move(from)};
  }
};

using Levels = EnumMap<LevelKind, std::optional<Level>>;

/// After the last context closes, the driver keeps the clock and the power up for about 2 s, with nothing in
/// the process list to show it. A clock that stays up for longer than this has been locked there.
constexpr Nanos kLongestAfterglow = 5 * kSecond;
bool clock_is_raised(const Device& device, Maybe clock_mhz);

/// Learns a device's idle and open-context levels from the quiet stretches of a recording.
class LevelTracker {
 public:
  void add(const StoredLevel& level);
  /// Readings from before the first poll, which only showed the state that they end in.
  void add_history(LevelKind kind, std::span<const PowerPoint> readings, Maybe temperature_c);
  /// A quiet slice. `settled` is false soon after a context closed.
  void add(LevelKind kind, const Mean& power, Maybe temperature_c, bool settled, bool before_start);

  Levels levels() const;

 private:
  /// Time-weighted sums for a line of power against temperature. Old observations fade.
  struct Sums {
    double seconds = 0, w = 0, ww = 0;
    double t_seconds = 0, t = 0, tt = 0, tw = 0, t_w = 0;
    double before_start_s = 0;

    void add(double watts, Maybe temperature_c, double duration_s);
    std::optional<Level> fit() const;
  };

  std::optional<Level> level(LevelKind kind) const;

  EnumMap<LevelKind, Sums> settled_;
  EnumMap<LevelKind, Sums> unsettled_;
  Levels stored_;
};

}  // namespace gpuscope
