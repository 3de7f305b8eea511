#pragma once

#include <algorithm>
#include <map>
#include <span>

#include "analysis/summary.h"
#include "samples/batch.h"

namespace gpuscope {

/// What is known of a measured process that came near a GPU.
struct Subject {
  bool watched = false;  ///< The witness began to see its driver calls.
  bool lapsed = false;   ///< It stopped, or never could.
  bool dropped = false;  ///< Its environment lost the witness.
  bool opened = false;   ///< It held a CUDA device node.
  bool started = false;  ///< It initialised CUDA, or the driver listed it.
  bool refused = false;  ///< Its cuInit failed.
};

/// A process on a GPU that is not known to be one of the measured ones.
struct Neighbour {
  std::string name;
  bool foreign = false;   ///< Its pid is from another namespace, so it may be ours after all.
  bool newcomer = false;  ///< It came after the start.

  bool may_be_ours() const { return foreign && newcomer; }
};

/// When one GPU worked, for anyone.
struct WorkSpan {
  bool before = false;  ///< Just before the start.
  bool during = false;
  bool sm_counted = false;    ///< Its readings count every cycle of every SM, so zero means that nothing ran.
  Nanos last_sign = -kNever;  ///< The end of the last reading, after the start, with any work at all.
};

/// The raw evidence of one measurement, gathered in bounded memory. It decides nothing.
class Facts {
 public:
  void add(const Batch& batch);

  /// The distinct observations of one kind, oldest first.
  std::span<const Evidence> all(Clue clue) const { return clues_[clue]; }
  /// The latest of those that `match`, or null.
  const Evidence* find(Clue clue, auto&& match) const {
    const auto found = std::find_if(clues_[clue].rbegin(), clues_[clue].rend(), match);
    return found != clues_[clue].rend() ? &*found : nullptr;
  }
  const Evidence* last(Clue clue) const { return clues_[clue].empty() ? nullptr : &clues_[clue].back(); }
  bool has(Clue clue) const { return !clues_[clue].empty(); }

  Session session;
  Nanos start = kNever;
  std::vector<Device> gpus;
  std::map<int, Subject> subjects;
  std::map<int, Neighbour> neighbours;
  std::map<int, WorkSpan> work;
  std::optional<ProcessReading> listing;  ///< The measured process that the driver listed with most memory.
  bool graphics = false;                  ///< A measured process held a graphics context.
  bool lists_read = false;                ///< The driver's process list was read at some poll.
  bool lists_failed = false;              ///< At some poll it was not.
  bool overflowed = false;                ///< There were more subjects than are kept.

 private:
  void add(const Evidence& evidence);
  void add(const ProcessReading& process);
  void add(const ActivityReading& reading);
  Subject& subject(int pid);

  EnumMap<Clue, std::vector<Evidence>> clues_;
  std::map<int, Nanos> first_poll_;
};

}  // namespace gpuscope
