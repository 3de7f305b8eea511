#include "analysis/trace/slots.h"

#include <algorithm>
#include <utility>

namespace gpuscope {
namespace {

// A slot's past observations are lost when it changes hands, so near equals must not trade it back and forth.
constexpr double kAdvantage = 3;
constexpr double kUnreportedWeight = 0.05;

}  // namespace

bool Slots::grant(Claim& claim, const std::function<void(int)>& release) {
  if (claim.slot != 0) return true;
  if (size() < capacity_) {
    claim.slot = size();
    holders_.push_back(&claim);
    return true;
  }
  if (claim.seconds <= kAdvantage * weakest_s_) return false;
  Claim*& weakest = *std::min_element(holders_.begin() + 1, holders_.end(),
                                      [](const Claim* a, const Claim* b) { return a->seconds < b->seconds; });
  weakest_s_ = weakest->seconds;
  if (claim.seconds <= kAdvantage * weakest_s_) return false;
  release(weakest->slot);
  claim.slot = std::exchange(weakest->slot, 0);
  weakest = &claim;
  return true;
}

void Slots::place(const Timeline& timeline, size_t pieces, const Cells& cells,
                  const std::function<void(int)>& release) {
  while (cells_.size() < cells.size()) cells_.push_back({0, 0, &pools_[pool_of_(cells[cells_.size()].key)]});
  std::for_each(timeline.pieces().end() - pieces, timeline.pieces().end(), [&](const Piece& piece) {
    const double seconds =
        to_seconds(piece.end - piece.start) * (cells[piece.cell].key.reported ? 1 : kUnreportedWeight);
    Claim& claim = cells_[piece.cell];
    claim.seconds += seconds;
    if (grant(claim, release)) return;
    claim.pool->seconds += seconds;
    grant(*claim.pool, release);
  });
}

int Slots::of(CellId cell) const {
  if (cell >= cells_.size()) return 0;
  return own(cell) ? cells_[cell].slot : cells_[cell].pool->slot;
}

}  // namespace gpuscope
