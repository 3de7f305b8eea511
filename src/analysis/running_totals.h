#pragma once

#include "analysis/analyzer.h"
#include "analysis/workload_ids.h"

namespace gpuscope {

/// Counters for an exporter. They only take settled increments, so they never go down.
struct Totals {
  Maybe joules;
  Activity active_s;  ///< Activity times seconds.
};

struct DeviceTotals {
  Totals totals;
  Maybe idle_joules;
  Maybe powered_s;  ///< The time that `totals.joules` covers.
  Maybe capped_s;
  Maybe hot_s;
  DeviceSummary recent;  ///< Since the last refresh().
  Maybe memory_free_bytes;
  bool answering = false;
};

struct ProcessTotals {
  Totals totals;
  ProcessFigures latest;
  WorkloadIds workload;
  Nanos seen = 0;
  bool present = false;
};

/// All processes of one job or container on one device, past ones included.
struct WorkloadTotals {
  Totals totals;
  Maybe memory_bytes;
  int processes = 0;
  Nanos seen = 0;
};

/// Keeps what `serve` exports. Processes and workloads stay for a while after they end, so that a scrape
/// sees their final totals.
class RunningTotals {
 public:
  /// For AnalysisOptions::on_slice, with `track_processes`.
  void add(const Analyzer& analyzer, int device, const Tally& slice);
  /// Call with each batch, once the analyzer has it.
  void refresh(const Analyzer& analyzer, const Batch& batch);

  const std::map<int, DeviceTotals>& devices() const { return devices_; }
  /// By device and pid.
  const std::map<std::pair<int, int>, ProcessTotals>& processes() const { return processes_; }
  const std::map<std::pair<int, WorkloadIds>, WorkloadTotals>& workloads() const { return workloads_; }
  const std::map<std::string, int64_t>& losses() const { return losses_; }

 private:
  void add_process(ProcessFigures figures, Nanos time);

  std::map<int, DeviceTotals> devices_;
  std::map<int, Tally> unreported_;
  std::map<std::pair<int, int>, ProcessTotals> processes_;
  std::map<std::pair<int, WorkloadIds>, WorkloadTotals> workloads_;
  std::map<std::string, int64_t> losses_;
  Nanos harvested_ = -kNever;
};

}  // namespace gpuscope
