#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "analysis/activity_signal.h"
#include "samples/evidence.h"

namespace gpuscope {

/// Five times a second the driver credits all of the GPU's work to whichever process is on it just then. Two
/// that take turns can each go unseen for over a second, so shares only mean something over this long either
/// way.
constexpr Nanos kShareReach = 1300 * kMillisecond;

/// A poll of a device: its state, and who held it.
struct Census {
  StateReading state;
  std::vector<ProcessReading> processes;
  bool hidden_tenant = false;  ///< Memory is held by someone whom the driver does not list here.
};

/// Who held and used a device around some time.
struct Presence {
  bool known = false;
  bool own = false;       ///< We held a context throughout.
  bool own_near = false;  ///< We held one, or were about to, or just had.
  bool others = false;
  bool others_throughout = false;
  bool unsure = false;  ///< Someone held one, and it may have been us.
  Maybe own_share;      ///< Time shares, where the driver gave them.
  Maybe others_share;
  bool own_ran_near = false;
  bool others_ran_near = false;
  Maybe own_memory_bytes;
};

/// One device's recent polls, joined with what the witness saw.
class Occupants {
 public:
  explicit Occupants(const Session& session);

  void add(const StateReading& state, std::vector<ProcessReading> processes);
  void add(const Evidence& evidence, int device);
  /// The poll nearest to a time, unless there is none near it.
  const Census* nearest(Nanos time) const;
  /// The same, with its time shares divided as they were over the work around it.
  std::optional<Census> smoothed(Nanos time, const ActivitySignal& activity) const;
  /// Whether the latest poll has time shares.
  bool shared() const;
  Presence presence(Nanos start, Nanos end, const ActivitySignal& activity) const;
  void forget_before(Nanos time);

 private:
  struct Stay {
    Nanos start = 0;
    Nanos end = kNever;
    Nanos earliest = -kNever;  ///< For a witnessed context: when its process had none yet.
  };

  bool all_witnessed(const Census& census) const;
  Owner owner_of(const ProcessReading& process) const;
  /// Sums of shares by pid, over the polls from `from` to `to` that are in one busy stretch with `time`.
  std::map<int, double> shares_seen(Nanos time, Nanos from, Nanos to) const;
  void count(const Census& census, bool current, Presence& presence) const;

  Session session_;
  bool witness_offered_ = false;
  Nanos first_poll_ = kNever;
  Nanos first_kernel_ = kNever;
  Nanos unlisted_since_ = kNever;
  std::deque<Census> polls_;
  std::map<int, Stay> witnessed_;  // Contexts that the witness saw, by local pid.
  std::map<int, Nanos> starting_;  // When processes with no context yet were last heard from.
  std::map<int, Stay> foreign_;    // When pids from another namespace were listed.
};

}  // namespace gpuscope
