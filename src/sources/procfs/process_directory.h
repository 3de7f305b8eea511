#pragma once

#include <map>

#include "samples/batch.h"
#include "sources/procfs/process_tree.h"

namespace gpuscope {

/// Says whose the pids in the driver's process lists are.
class ProcessDirectory {
 public:
  /// `command_lines` is for live views only: they can hold other people's secrets.
  explicit ProcessDirectory(bool command_lines) : command_lines_(command_lines) {}

  /// Sets the owner of each ProcessReading, and adds a ProcessIdentity for each newcomer.
  void label(Batch& batch, const ProcessTree& tree);

 private:
  struct Entry {
    Owner owner = Owner::foreign;
    int64_t start_ticks = -1;
    Nanos listed = 0;
    Nanos checked = 0;
  };

  void look_up(const ProcessReading& process, Entry& entry, const ProcessTree& tree, Batch& batch);
  const std::string& user_name(unsigned uid);

  bool command_lines_;
  bool namespaced_ = in_pid_namespace();
  Nanos last_list_ = 0;
  std::map<int, Entry> entries_;
  std::map<int, Nanos> witnessed_;  // Until when a pid is known to be ours.
  std::map<unsigned, std::string> users_;
};

}  // namespace gpuscope
