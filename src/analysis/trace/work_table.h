#pragma once

#include <set>

#include "analysis/trace/device_trace.h"
#include "analysis/trace/work_names.h"

namespace gpuscope {

/// Writes a summary's kernels, ranges and traces.
class WorkTable {
 public:
  WorkTable(const WorkNames& names, const RangeTimes& range_times, Summary& summary)
      : names_(names), range_times_(range_times), summary_(summary) {}

  /// `final` if every operation has been laid out.
  void add(int device, const DeviceTrace& trace, bool final);
  /// Adds the ranges that launched nothing, and sorts.
  void finish();

 private:
  struct Fits;

  void add_kernels(const Fits& fits);
  void add_ranges(const Fits& fits);
  void name_range(int64_t range, WorkSummary& row);

  const WorkNames& names_;
  const RangeTimes& range_times_;
  Summary& summary_;
  std::set<RangeTimes::key_type> listed_;
};

}  // namespace gpuscope
