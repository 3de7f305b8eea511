#pragma once

#include "util/files.h"

namespace gpuscope {

/// A small process in our process group. It tells a signal for the whole group, which reaches the measured
/// command by itself, from one for gpuscope alone, which must be passed on. Make it with signals blocked.
class GroupSentinel {
 public:
  GroupSentinel();
  GroupSentinel(const GroupSentinel&) = delete;
  GroupSentinel& operator=(const GroupSentinel&) = delete;
  ~GroupSentinel();

  /// Asks once for each signal received.
  bool received_too(int signal);

 private:
  Descriptor link_;
  int pid_ = -1;
};

}  // namespace gpuscope
