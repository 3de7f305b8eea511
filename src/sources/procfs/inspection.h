#pragma once

#include <map>

#include "sources/procfs/program_files.h"
#include "sources/procfs/sockets.h"

namespace gpuscope {

/// Reads what procfs shows of the measured processes, and gives as Evidence what is new since the last look.
class Inspection {
 public:
  /// `witness` is the entry of the environment that loads the witness, if it was offered.
  explicit Inspection(std::string witness);

  /// `members` are the measured processes, parents first; `neighbours` are other processes on a GPU.
  void look(const std::vector<int>& members, const std::set<int>& neighbours, Batch& batch);

  /// Used by the members since the first look, as far as it was seen.
  Nanos cpu_time() const;
  const ProgramFiles& files() const { return files_; }

 private:
  struct Known {
    int64_t start_ticks = 0;
    int64_t cpu_ticks = 0;
    std::string code_size;
    std::set<std::string> devices;
    std::set<uint64_t> sockets;
  };

  void look_at(int pid, Known& known, Batch& batch);
  void read_maps(int pid, const std::string& name, Batch& batch);
  void read_environment(int pid, Batch& batch);
  void read_devices(int pid, const std::vector<std::string>& devices, Known& known, Batch& batch) const;
  void find_servers(const std::set<int>& neighbours, Batch& batch);
  /// Adds the evidence unless the same was given before, for any process.
  void add_once(Evidence evidence, Batch& batch);

  std::string witness_;
  std::set<uint64_t> inherited_sockets_;
  std::map<int, Known> known_;
  std::set<std::string> given_;
  std::set<uint64_t> traced_sockets_;
  ProgramFiles files_;
  int64_t cpu_ticks_ = 0;
  bool looked_ = false;
};

}  // namespace gpuscope
