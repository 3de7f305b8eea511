#pragma once

#include <map>
#include <memory>

#include "analysis/summary.h"
#include "analysis/trace/work_names.h"
#include "samples/batch.h"

namespace gpuscope {

struct DeviceTrace;

/// Folds traced operations and ranges into the time, activity and energy of each, in bounded memory.
class TraceFold {
 public:
  TraceFold();
  ~TraceFold();

  /// What lies from `from` to `to` is reported.
  void add(const Batch& batch, Nanos from, Nanos to);
  void add_power(int device, std::span<const PowerPoint> points, const PowerSignal& signal);
  void add_slice(int device, const Tally& slice);
  /// Slices have been added up to `settled`.
  void advance(Nanos settled);
  void finish();
  /// Fills in the kernels, ranges and traces of a summary that has its devices.
  void describe(Summary& summary) const;

 private:
  DeviceTrace* trace_of(int device);
  void add_operations(std::span<const Operation> operations, Nanos from, Nanos to);
  void advance_to(Nanos time);

  bool tracing_ = false;
  bool finished_ = false;
  Nanos reached_ = -kNever;
  Nanos latest_ = -kNever;
  std::map<int, Nanos> heard_until_;  // For each process that is still tracing.
  std::map<int, std::unique_ptr<DeviceTrace>> devices_;
  WorkNames names_;
  RangeTimes range_times_;
};

}  // namespace gpuscope
