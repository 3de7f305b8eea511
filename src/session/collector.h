#pragma once

#include "sources/source.h"

namespace gpuscope {

/// Polls sources side by side, so that one that hangs holds up neither the others nor the caller.
class Collector {
 public:
  Collector() = default;
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  void add(std::unique_ptr<Source> source);
  /// Moves what the sources give into `batch`, and sets its mark. What comes late goes out with a later poll.
  void poll(Batch& batch, Occasion occasion);

 private:
  class Worker;

  std::vector<std::shared_ptr<Worker>> workers_;
  Nanos mark_ = -kNever;
};

}  // namespace gpuscope
