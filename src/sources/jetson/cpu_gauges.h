#pragma once

#include <map>

#include "samples/batch.h"

namespace gpuscope {

/// The load and clock of each CPU core. Cores go on and off line at run time.
class CpuGauges {
 public:
  CpuGauges(std::string root, int device) : root_(std::move(root)), device_(device) {}

  /// Loads are since the last call.
  void read(Nanos time, Batch& batch);

 private:
  struct Ticks {
    double all = 0;
    double idle = 0;
  };

  std::map<int, Ticks> read_ticks() const;

  std::string root_;
  int device_;
  std::map<int, Ticks> last_;
};

}  // namespace gpuscope
