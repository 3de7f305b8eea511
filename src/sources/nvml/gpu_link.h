#pragma once

#include "samples/batch.h"
#include "sources/nvml/nvml_api.h"

namespace gpuscope::nvml {

/// One GPU, as its readers see it.
struct GpuLink {
  const Api& api;
  Handle handle = nullptr;
  Device device;
};

/// Keeps one figure's Note in step with the calls that read it.
class Availability {
 public:
  Availability(int device, std::string key) : device_(device), key_(std::move(key)) {}

  bool worth_asking() const { return !is_permanent(status_); }
  /// Whether the call succeeded. A change of status goes into `batch`.
  bool check(Status status, Batch& batch) {
    if (status != status_)
      batch.add(Note{device_, NoteKind::absent, key_, status == kSuccess ? "" : explain(status)});
    status_ = status;
    return status == kSuccess;
  }

 private:
  int device_;
  std::string key_;
  Status status_ = kSuccess;
};

}  // namespace gpuscope::nvml
