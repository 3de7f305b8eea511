#pragma once

#include <string>
#include <vector>

namespace gpuscope {

/// The CUDA driver, opened at run time and initialised. Only for helper processes: gpuscope itself stays
/// out of CUDA. Failures throw Error.
class CudaDriver {
 public:
  CudaDriver();

  /// The newest CUDA that it runs, as 13000 for 13.0.
  int version() const;
  /// The UUID of each visible device, as NVML spells it, by CUDA's ordinal.
  std::vector<std::string> uuids() const;
  /// It lasts until the process exits.
  void open_context(int ordinal) const;

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;
  int device(int ordinal) const;

  void* library_;
};

}  // namespace gpuscope
