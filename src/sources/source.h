#pragma once

#include <memory>
#include <string>

#include "samples/batch.h"

namespace gpuscope {

/// Why a source is being read. Dear readings, such as an energy counter, are due at the ends of a run.
enum class Occasion { routine, edge };

/// Something that gives raw readings. Each is polled on a thread of its own, so it may block.
class Source {
 public:
  virtual ~Source() = default;

  /// Adds what is new since the last call. `batch.mark` starts as the present; a source whose readings
  /// arrive late lowers it to the time up to which it has given them all. Failures become Notes.
  virtual void poll(Batch& batch, Occasion occasion) = 0;
  /// The device whose figures are missing while this source hangs.
  virtual int device() const { return kNoDevice; }
  /// For messages: "the driver", "the meter".
  virtual std::string name() const = 0;
};

using Sources = std::vector<std::unique_ptr<Source>>;

}  // namespace gpuscope
