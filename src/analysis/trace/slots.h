#pragma once

#include <functional>

#include "analysis/regression.h"
#include "analysis/trace/timeline.h"

namespace gpuscope {

/// Gives a regression's few variables to the cells that ran longest. Other cells share one with the rest of
/// their pool, or else slot 0.
class Slots {
 public:
  using PoolOf = uint64_t (*)(const CellKey&);

  Slots(int capacity, PoolOf pool_of) : capacity_(capacity), pool_of_(pool_of) {}

  /// Finds slots for the timeline's newest `pieces`. A slot that changes hands is first given to `release`.
  void place(const Timeline& timeline, size_t pieces, const Cells& cells,
             const std::function<void(int slot)>& release);

  int of(CellId cell) const;
  /// Whether a cell has its slot to itself.
  bool own(CellId cell) const { return cell < cells_.size() && cells_[cell].slot != 0; }
  int size() const { return holders_.size(); }

 private:
  struct Claim {
    double seconds = 0;
    int slot = 0;
    Claim* pool = nullptr;
  };

  bool grant(Claim& claim, const std::function<void(int slot)>& release);

  int capacity_;
  PoolOf pool_of_;
  std::deque<Claim> cells_;
  std::unordered_map<uint64_t, Claim> pools_;
  std::vector<Claim*> holders_{nullptr};
  double weakest_s_ = 0;  // No holder has less.
};

}  // namespace gpuscope
