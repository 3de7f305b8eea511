#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/estimate.h"
#include "samples/trace.h"

namespace gpuscope {

/// Launches that can be expected to behave alike.
struct CellKey {
  int32_t pid = 0;
  uint32_t name = 0;
  uint32_t range = 0;
  uint8_t size_class = 0;
  OperationKind kind = OperationKind::kernel;
  bool reported = true;  ///< Launches outside the window only help to explain the readings near its ends.

  bool operator==(const CellKey&) const = default;
  /// The same for every cell of one process's kernel.
  uint64_t kernel() const { return uint64_t{static_cast<uint32_t>(pid)} << 32 | name; }
};

struct Cell {
  CellKey key;
  int64_t count = 0;
  double size = 0;        ///< Summed over launches.
  double time_s = 0;      ///< As traced, so with any time spent preempted.
  double running_s = 0;   ///< Without it.
  double paced_s = 0;     ///< As many cycles at the fastest clock would take this long.
  double board_s = 0;     ///< Its part of the board's time, which concurrent operations share.
  double profiled_s = 0;  ///< The part of `board_s` in which counters were sampled.
  Mean fill;              ///< Blocks for each SM, up to 1.

  Mean temperature_c;
};

using CellId = uint32_t;
using CellIds = std::span<const CellId>;

/// One device's cells. There is a limit, past which grid sizes and then ranges are no longer kept apart.
class Cells {
 public:
  CellId of(const Operation& operation, bool reported);

  Cell& operator[](CellId id) { return cells_[id]; }
  const Cell& operator[](CellId id) const { return cells_[id]; }
  CellId size() const { return cells_.size(); }
  /// Launches that the limit left out of their ranges.
  int64_t unranged() const { return unranged_; }

 private:
  struct Hash {
    size_t operator()(const CellKey& key) const noexcept;
  };

  std::vector<Cell> cells_;
  std::unordered_map<CellKey, CellId, Hash> ids_;
  int64_t unranged_ = 0;
};

}  // namespace gpuscope
