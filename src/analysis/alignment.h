#pragma once

// Lines a meter's clock up with a recording's.

#include <span>
#include <string>

#include "analysis/power_signal.h"
#include "util/error.h"

namespace gpuscope {

/// What a recording says that power should follow. Times count from the start of the run.
struct RunShape {
  Nanos length = 0;
  Nanos step = 100 * kMillisecond;
  std::vector<double> busy;  ///< The GPU's load in each step.
};

enum class Align { automatic, stamps, activity };
constexpr auto names(Align) { return name_list("auto", "stamps", "activity"); }

struct Alignment {
  Nanos run_start = 0;  ///< On the meter's clock.
  std::string method;   ///< For people.
};

/// `by_stamps` is where the log's stamps put the start of the run, if it has dates. They are trusted unless
/// the power clearly follows the run at another time. Fails if neither they nor the power settle it.
Result<Alignment> align(const RunShape& run, std::span<const PowerPoint> meter,
                        std::optional<Nanos> by_stamps, Align how);

}  // namespace gpuscope
