#pragma once

#include "analysis/analyzer.h"

namespace gpuscope {

/// One device over one step of a timeline: the means, and the extremes that a mean would hide.
struct TimelinePoint {
  double start_s = 0;
  double end_s = 0;
  Activity activity;
  Activity peak_activity;  ///< Of any one slice.
  EnumMap<Part, Maybe> watts;
  Maybe mean_w;
  Maybe peak_w;
  Maybe clock_mhz;
  Maybe lowest_clock_mhz;
  Maybe memory_clock_mhz;
  Maybe peak_temperature_c;
  Maybe peak_memory_bytes;
  Maybe peak_own_memory_bytes;
};

/// Every device's slices, in a bounded number of steps however long the recording is.
class Timeline {
 public:
  /// For AnalysisOptions::on_slice.
  void add(int device, const Tally& slice);
  std::vector<TimelinePoint> points(int device, const Analyzer& analyzer) const;
  /// Whether some step holds more than one slice, so that its peak and its mean can differ.
  bool reduced() const { return reduced_; }

 private:
  struct Step {
    Tally tally;
    Activity peak_activity;
    Maybe lowest_clock_mhz;
    Maybe peak_temperature_c;

    void absorb(const Step& other);
  };

  void append(std::vector<Step>& steps, const Step& step);

  std::map<int, std::vector<Step>> steps_;
  Nanos origin_ = kNever;
  Nanos grain_ = 100 * kMillisecond;
  bool reduced_ = false;
};

}  // namespace gpuscope
