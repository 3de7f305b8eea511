#include "sources/counters/cuda_driver.h"

#include <array>
#include <cstdint>

#include "util/error.h"
#include "util/shared_library.h"
#include "util/text.h"

namespace gpuscope {

template <class... Arguments>
void CudaDriver::call(const char* name, Arguments... arguments) const {
  int (*function)(Arguments...) = nullptr;
  if (!bind_symbol(library_, name, function)) throw Error(format("the CUDA driver has no {}", name));
  const int result = function(arguments...);
  if (result == 0) return;
  const char* text = nullptr;
  if (int (*name_error)(int, const char**) = nullptr; bind_symbol(library_, "cuGetErrorName", name_error)) {
    name_error(result, &text);
  }
  throw Error(format("CUDA cannot be used ({}: {}, code {}); see `gpuscope doctor`", name,
                     text != nullptr ? text : "error", result));
}

CudaDriver::CudaDriver() : library_(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_GLOBAL)) {
  if (library_ == nullptr) throw Error(format("the CUDA driver cannot be loaded ({})", dlerror()));
  call("cuInit", 0U);
}

int CudaDriver::version() const {
  int version = 0;
  call("cuDriverGetVersion", &version);
  return version;
}

int CudaDriver::device(int ordinal) const {
  int handle = 0;
  call("cuDeviceGet", &handle, ordinal);
  return handle;
}

std::vector<std::string> CudaDriver::uuids() const {
  int count = 0;
  call("cuDeviceGetCount", &count);
  std::vector<std::string> all(count, "GPU");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    std::array<uint8_t, 16> bytes{};
    call("cuDeviceGetUuid", bytes.data(), device(ordinal));
    for (size_t i = 0; i < bytes.size(); ++i) {
      const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
      all[ordinal] += format("{}{:02x}", starts_group ? "-" : "", bytes[i]);
    }
  }
  return all;
}

void CudaDriver::open_context(int ordinal) const {
  void* context = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, device(ordinal));
}

}  // namespace gpuscope
