#pragma once

#include <functional>
#include <map>
#include <memory>

#include "analysis/device_summary.h"
#include "analysis/meter_spill.h"
#include "analysis/process_ledger.h"
#include "samples/batch.h"

namespace gpuscope {

class TraceFold;
class UntracedRanges;
class VerdictFold;

struct AnalysisOptions {
  /// The window to report, counted from the start of the run.
  Nanos from = 0;
  Nanos to = kNever;
  bool track_processes = false;
  /// How long settled readings stay available to measure().
  Nanos keep = 3 * kSecond;
  /// Called with each settled slice of the window, in time order for each device. Slices are at most
  /// 100 ms or one session period long, and are cut at multiples of that from the start.
  std::function<void(int device, const Tally& slice)> on_slice;
};

/// All of analysis, as one fold over batches in bounded memory. Live views and replays both use it.
class Analyzer {
 public:
  explicit Analyzer(AnalysisOptions options = {});
  Analyzer(Analyzer&&) noexcept;
  Analyzer& operator=(Analyzer&&) noexcept;
  ~Analyzer();

  void add(const Batch& batch);
  /// Settles what is left. No batch may follow.
  void finish();

  /// Everything in the window that has settled.
  Summary summary() const;
  /// The figures for any sum of one device's slices, by the levels known now.
  DeviceSummary describe(int device, const Tally& tally) const;
  /// Only the energy of the same, which is much cheaper.
  EnergySplit split(int device, const Tally& tally) const;
  /// Tallies a recent interval whose ends are where the load changed, such as a code region. It is final
  /// once settled() is 200 ms past `end`.
  Tally measure(int device, Nanos start, Nanos end) const;
  /// Needs `track_processes`.
  std::vector<ProcessFigures> processes() const;

  const Session& session() const { return session_; }
  /// GPUs, then power domains.
  std::vector<Device> devices() const;
  Nanos start() const { return start_; }  ///< kNever until the start event.
  Nanos settled() const { return settled_; }
  /// Whether a measured process is known to have touched CUDA or a GPU.
  bool gpu_touched() const { return gpu_touched_; }

 private:
  struct Track {
    DeviceFold fold;
    Tally window;
    Tally seen;
    ProcessLedger ledger;
    std::map<std::string, std::pair<Mean, double>> gauges;
    std::map<int, double> seconds_at_mhz;
    MeterSpill spill;
  };

  void add_facts(const Batch& batch);
  void settle(Nanos limit);
  void settle_slice(Track& track, Nanos start, Nanos end);
  void note_spill(Track& track, const Tally& slice) const;
  void sharpen_window();

  Nanos slice_length() const;
  Nanos window_start() const;
  Nanos window_end() const;
  SplitBasis basis(const Track& track) const;

  AnalysisOptions options_;
  Session session_;
  Nanos start_ = kNever;
  Nanos end_ = kNever;
  Nanos mark_ = -kNever;
  Nanos settled_ = -kNever;
  Nanos latest_reading_ = -kNever;
  std::optional<int64_t> started_unix_ns_;
  std::optional<int> exit_code_;
  bool finished_ = false;
  bool sharpened_ = false;
  bool gpu_touched_ = false;
  std::map<int, Track> tracks_;
  std::map<int, Notes> notes_;
  std::map<std::string, int64_t> losses_;
  std::map<int, ProcessIdentity> identities_;
  std::unique_ptr<TraceFold> trace_;
  std::unique_ptr<UntracedRanges> untraced_;
  std::unique_ptr<VerdictFold> verdict_;
};

}  // namespace gpuscope
