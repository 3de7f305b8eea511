#pragma once

// Perfetto's TrackEvent format: the few messages of perfetto_trace.proto that a trace needs.

#include <functional>
#include <string>
#include <string_view>

#include "util/clock.h"

namespace gpuscope::perfetto {

using TrackId = uint64_t;
constexpr TrackId kNoParent = 0;

/// What a slice's details show. An empty name is none.
struct Argument {
  std::string_view name;
  int64_t value = 0;
};

class Packets {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Packets(Sink sink);

  /// Children are shown by rank. Sibling tracks of one name are shown as one.
  TrackId track(TrackId parent, std::string_view name, int rank);
  /// Counters of one unit under one parent share their scale.
  TrackId counter_track(TrackId parent, std::string_view name, std::string_view unit, int rank);
  /// Lets slices refer to `text` by `id`, which is not 0.
  void name(uint64_t id, std::string_view text);
  /// Slices of one track must not overlap.
  void slice(TrackId track, Nanos start, Nanos end, uint64_t name, Argument argument = {});
  void value(TrackId track, Nanos time, double value);

 private:
  TrackId describe(TrackId parent, std::string_view name, int rank, std::string_view unit);
  void packet(uint32_t flags, const auto& fill);
  void event(TrackId track, Nanos time, int type, const auto& fill);

  Sink sink_;
  std::string buffer_;
  TrackId tracks_ = 0;
};

}  // namespace gpuscope::perfetto
