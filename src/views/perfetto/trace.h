#pragma once

#include <map>
#include <unordered_map>

#include "analysis/lanes.h"
#include "views/perfetto/packets.h"

namespace gpuscope::perfetto {

/// Streams a recording's readings, at their full resolution, as a trace. Time 0 is the start of the run.
class Trace {
 public:
  explicit Trace(Packets::Sink sink) : packets_(std::move(sink)) {}

  void add(const Batch& batch, const Window& window);

 private:
  struct Counter {
    TrackId track = 0;
    double last = 0;
  };
  struct Row {
    TrackId track = 0;
    Nanos free_from = 0;
  };
  struct Label {
    std::string text;
    uint64_t id = 0;  // In the trace, once it is there.
  };

  void add_counters(const Batch& batch);
  void count(int device, Nanos time, int rank, std::string_view name, std::string_view detail,
             std::string_view unit, Maybe value);
  void add_slice(const LaneKey& lane, Nanos start, Nanos end, int64_t name, Argument argument);
  TrackId group(int device, int pid);

  Packets packets_;
  Window window_;
  std::map<int, Device> devices_;
  std::map<std::pair<int, int>, TrackId> groups_;
  std::map<std::tuple<int, std::string, std::string>, Counter> counters_;
  std::map<LaneKey, std::vector<Row>> lanes_;
  std::unordered_map<int64_t, Label> labels_;
  uint64_t labels_sent_ = 0;
};

}  // namespace gpuscope::perfetto
