// The C API of gpuscope.h for C++11 and later: regions end with their scope, and failures throw.

#pragma once

#include <gpuscope/gpuscope.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace gpuscope {
inline namespace v1 {

using Figures = gpuscope_figures;

struct Failure : std::runtime_error {
  Failure() : std::runtime_error(gpuscope_last_error()) {}
};

namespace detail {

inline void check(gpuscope_status status) {
  if (status != GPUSCOPE_OK) throw Failure();
}

inline std::string take(char* text) {
  if (text == nullptr) throw Failure();
  return std::unique_ptr<char, void (*)(char*)>(text, gpuscope_free).get();
}

}  // namespace detail

/// Optional. `flags` are GPUSCOPE_COUNTERS and GPUSCOPE_NO_GPM.
inline void start(unsigned flags = 0) { detail::check(gpuscope_start(flags)); }
inline void stop() { detail::check(gpuscope_stop()); }

/// Activity and power over the last `seconds`.
inline Figures recent(double seconds = 1, int device = GPUSCOPE_MY_GPUS) {
  Figures figures;
  detail::check(gpuscope_recent(device, seconds, &figures));
  return figures;
}

/// Totals for each region name.
inline std::string report(gpuscope_format format = GPUSCOPE_TEXT) {
  return detail::take(gpuscope_report(format));
}

struct OnStream {
  void* stream;  ///< A cudaStream_t or CUstream.
};
struct StampOnly {};

/// Measures from its construction until end() or the end of its scope.
class Region {
 public:
  /// Waits for the GPU at both ends, so that it holds the kernels that it launched.
  explicit Region(const char* name) : Region(gpuscope_begin(name)) {}
  Region(const char* name, OnStream on) : Region(gpuscope_begin_on_stream(name, on.stream)) {}
  Region(const char* name, StampOnly) : Region(gpuscope_begin_stamp_only(name)) {}

  void end() { detail::check(gpuscope_end(region_.get())); }

  /// After end(). Both wait for the sensors to catch up.
  Figures figures(int device = GPUSCOPE_MY_GPUS) const {
    Figures result;
    detail::check(gpuscope_region_figures(region_.get(), device, &result));
    return result;
  }
  std::string report(gpuscope_format format = GPUSCOPE_TEXT) const {
    return detail::take(gpuscope_region_report(region_.get(), format));
  }

 private:
  explicit Region(gpuscope_region* region) : region_(region, gpuscope_release) {
    if (region == nullptr) throw Failure();
  }

  std::unique_ptr<gpuscope_region, void (*)(gpuscope_region*)> region_;
};

}  // namespace v1
}  // namespace gpuscope
