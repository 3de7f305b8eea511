#pragma once

#include <map>
#include <unordered_map>

#include "analysis/analyzer.h"

namespace gpuscope {

/// The part of a recording's own clock that a report covers.
struct Window {
  Nanos start = kNever;  ///< Of the run, from which views count time.
  Nanos from = kNever;
  Nanos to = kNever;

  /// Follows the run's start and end, given the same batches and options as the analyzer.
  void follow(const Batch& batch, const AnalysisOptions& options);
  bool overlaps(Nanos begin, Nanos end) const { return end >= from && begin <= to; }
};

/// One range or operation, or a crowd of short neighbours. Times count from the start of the run.
struct Span {
  Nanos start = 0;
  Nanos end = 0;
  Nanos covered = 0;  ///< The summed length of what it stands for.
  int64_t count = 1;
  int64_t name = 0;  ///< 0 for a crowd of several names.
};

/// A thread's ranges at one depth (with no device), or a stream's operations.
struct LaneKey {
  int device = kNoDevice;
  int pid = 0;
  int thread_or_stream = 0;
  int depth = 0;

  auto operator<=>(const LaneKey&) const = default;  // NOLINT(modernize-use-nullptr): no pointer here.
};

/// Ranges and operations as lanes of a bounded number of spans. Long ones always stay as they are.
class Lanes {
 public:
  void add(const Batch& batch, const Window& window);

  const std::map<LaneKey, std::vector<Span>>& all() const { return lanes_; }
  /// As recorded; empty if it is unknown.
  std::string name(int64_t id) const;
  /// Ranges and operations that are in no lane, since there were too many lanes.
  int64_t left_out() const { return left_out_; }

 private:
  struct Named {
    std::string text;
    int depth = 0;
  };

  void add(const LaneKey& key, Nanos start, Nanos end, int64_t name, const Window& window);
  void append(std::vector<Span>& lane, const Span& span);
  void coarsen();

  std::map<LaneKey, std::vector<Span>> lanes_;
  std::unordered_map<int64_t, Named> names_;
  std::map<int, int> lanes_of_device_;
  Nanos grain_ = 1;
  size_t spans_ = 0;
  int64_t left_out_ = 0;
};

}  // namespace gpuscope
