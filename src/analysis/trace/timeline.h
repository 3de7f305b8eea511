#pragma once

#include <deque>

#include "analysis/summary.h"
#include "analysis/trace/cells.h"

namespace gpuscope {

/// A stretch of one operation in which nothing else started or ended.
struct Piece {
  Nanos start = 0;
  Nanos end = 0;
  CellId cell = 0;
  float running = 1;  ///< The share of it that the operation ran: processes take turns.
  float speed = 1;
};

/// The device's state during one slice of time.
struct Conditions {
  Nanos start = 0;
  Nanos end = 0;
  Phase phase = Phase::unclear;
  bool profiled = false;
  Maybe busy;
  double speed = 1;  ///< The clock against the fastest. An operation's watts are taken to follow it.
  Maybe temperature_c;
  double own_turns = 1;  ///< Beside others' work, our part of the time that the GPU was busy.

  /// Whether all that the board drew above the open context is due to the measured processes.
  bool ours_alone() const;
};

/// Puts one device's operations, which arrive late and in any order, on a line of time.
class Timeline {
 public:
  void add(Nanos start, Nanos end, CellId cell);
  void add(const Tally& slice, Maybe max_clock_mhz);

  /// Lays out what ran up to `time`, and books it to `cells`. Returns how many pieces that added.
  size_t advance(Nanos time, Cells& cells);
  void forget_before(Nanos time);

  /// Calls `visit` with each piece in an interval, cut to it.
  void for_each(Nanos start, Nanos end, auto&& visit) const {
    auto piece = std::ranges::upper_bound(pieces_, start, {}, &Piece::end);
    for (; piece != pieces_.end() && piece->start < end; ++piece) {
      visit(Piece{std::max(start, piece->start), std::min(end, piece->end), piece->cell, piece->running,
                  piece->speed});
    }
  }
  bool anything_in(Nanos start, Nanos end) const;
  /// Null where no slice is held.
  const Conditions* conditions_at(Nanos time) const;

  const std::deque<Piece>& pieces() const { return pieces_; }
  Nanos reached() const { return reached_; }
  size_t waiting() const { return waiting_.size(); }
  /// How the reported time divides up. The counts and shares are left to the caller.
  const TraceSummary& totals() const { return totals_; }

 private:
  struct Launch {
    Nanos start = 0;
    Nanos end = 0;
    CellId cell = 0;
  };

  void lay_out(Nanos start, Nanos end, Cells& cells);
  void count(Nanos start, Nanos end, int kernels);

  std::deque<Launch> waiting_;
  size_t sorted_ = 0;  // Of `waiting_`.
  std::vector<Launch> running_;
  std::deque<Piece> pieces_;
  std::deque<Conditions> conditions_;
  Conditions current_;
  Nanos reached_ = -kNever;
  Nanos first_ = kNever;
  Nanos last_ = kNever;
  TraceSummary totals_;
};

}  // namespace gpuscope
