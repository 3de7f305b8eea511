#pragma once

// Who uses a Jetson's GPU. There is no load for each process, only who has it open and their memory.

#include <memory>
#include <set>

#include "samples/batch.h"
#include "sources/procfs/process_tree.h"

namespace gpuscope {

/// Lists the processes in nvmap's table of clients, which only root can read. Their sizes include video and
/// camera buffers.
void read_nvmap(const std::string& path, StateReading& state, Batch& batch);

/// Reports the measured processes that hold a channel to the GPU, which needs no privilege.
class ChannelWatch {
 public:
  ChannelWatch(std::shared_ptr<ProcessTree> tree, int device) : tree_(std::move(tree)), device_(device) {}

  void read(Nanos time, Batch& batch);

 private:
  std::shared_ptr<ProcessTree> tree_;
  int device_;
  std::set<int> holders_;
};

}  // namespace gpuscope
