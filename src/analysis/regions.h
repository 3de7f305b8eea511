#pragma once

// Code regions, in bounded time and memory however long or frequent they are.

#include "analysis/analyzer.h"

namespace gpuscope {

/// How a region's ends were placed: after waiting for the GPU, by events on a stream, or by the clock alone.
enum class Timing { wait, stream, stamp_only };
constexpr auto names(Timing) { return name_list("wait", "stream", "stamp_only"); }

/// A stretch is final once the analyzer has settled this far past its end.
constexpr Nanos kStretchMargin = 250 * kMillisecond;
/// A longer stretch is cut, so the analyzer must keep somewhat more than this.
constexpr Nanos kLongestStretch = 240 * kSecond;
constexpr Nanos kUnseenGap = 5 * kMillisecond;

/// Time in which a region was open, apart from gaps too short for any sensor to see.
struct Stretch {
  Nanos start = 0;
  Nanos end = 0;
  Nanos gaps = 0;
  int64_t count = 0;  ///< Of the instances that ended in it.
};

/// The time in which any instance of one region was open. Instances that overlap count once.
class RegionTimes {
 public:
  void enter(Nanos time);
  void leave(Nanos time);
  /// Removes what is over by `limit`.
  std::vector<Stretch> take(Nanos limit);
  bool empty() const { return stretches_.empty(); }

 private:
  std::vector<Stretch> stretches_;  // While `open_` is positive the last is still growing.
  int open_ = 0;
};

struct RegionDevice {
  DeviceSummary figures;
  double activity_error = 0;
};

struct RegionSummary {
  std::string name;
  Timing timing = Timing::wait;
  int64_t count = 0;
  double seconds = 0;
  std::vector<RegionDevice> devices;  ///< Every GPU.
  std::optional<int> device;          ///< If only one was used.
};

/// One device by its id or, for kNoDevice, the used ones as one (all, if none was used).
std::optional<RegionDevice> choose_devices(const std::vector<RegionDevice>& devices, int id);

/// Adds up a region's stretches.
class RegionSums {
 public:
  void add(const Analyzer& analyzer, const std::vector<Stretch>& stretches);
  RegionSummary describe(const Analyzer& analyzer, std::string name, Timing timing) const;

 private:
  struct DeviceSums {
    Tally tally;  // Gaps included.
    double inside_j = 0;
    double gap_doubt_j = 0;
    double activity_doubt_s = 0;
  };

  void add(const Analyzer& analyzer, int device, const Stretch& stretch);

  int64_t count_ = 0;
  Nanos time_ = 0;
  std::map<int, DeviceSums> devices_;
};

}  // namespace gpuscope
