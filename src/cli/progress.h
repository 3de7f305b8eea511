#pragma once

#include <memory>
#include <string>

#include "samples/catalogue.h"

namespace gpuscope {

/// One line on stderr that shows how far slow work has come. It appears after a second, only on a
/// terminal, keeps ticking while the caller blocks, and is erased when this object goes.
class Progress {
 public:
  explicit Progress(std::string label);
  ~Progress();

  /// `done` is 0 to 1; without it only the time is shown. Cheap enough to call for every batch.
  void update(Maybe done);
  void relabel(std::string label);

 private:
  struct Line;
  std::unique_ptr<Line> line_;  // Null where nothing is shown.
};

}  // namespace gpuscope
