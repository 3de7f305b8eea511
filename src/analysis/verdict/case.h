#pragma once

#include <initializer_list>

#include "analysis/verdict/facts.h"

namespace gpuscope {

/// CUDA's error codes, which its driver and its runtime share.
namespace cuda_error {
constexpr int kOutOfMemory = 2;
constexpr int kNotInitialised = 3;
constexpr int kStubLibrary = 34;
constexpr int kInsufficientDriver = 35;
constexpr int kNeedsNewerDriver = 36;
constexpr int kDeviceUnavailable = 46;
constexpr int kNoDevice = 100;
constexpr int kNoKernelImage = 209;
constexpr int kInvalidPtx = 218;
constexpr int kUnsupportedPtx = 222;
constexpr int kSystemNotReady = 802;
constexpr int kDriverMismatch = 803;
constexpr int kCompatUnsupported = 804;
constexpr int kUnknown = 999;
}  // namespace cuda_error

/// The questions that causes and findings ask of the evidence.
struct Case {
  const Facts& facts;
  const Summary& summary;

  bool attached() const { return facts.session.mode == Mode::attach; }
  bool integrated() const { return !facts.gpus.empty() && facts.gpus.front().kind == DeviceKind::integrated; }
  /// The highest rung reached, short of kernels.
  Stage stage() const;
  bool initialised() const { return stage() >= Stage::initialised; }
  bool has_context() const { return stage() >= Stage::context; }

  /// A mapped library of this family, such as "libcuda".
  const Evidence* library(std::string_view family) const;
  /// Whether the program has shown any sign of being written for CUDA.
  bool wants_cuda() const;
  /// Whether it has loaded a graphics, video or OpenCL driver, whose work the witness does not see.
  bool other_interface() const;
  const Evidence* variable(std::string_view name) const;
  const Evidence* node(std::string_view path) const;
  bool driver_failed_with(int nvml_code) const;
  /// Says which call failed with one of these codes, in the program or else in our probe; or is empty.
  std::string failure(std::initializer_list<int> codes) const;
  /// CUDA_VISIBLE_DEVICES, if its value leaves CUDA with no device.
  std::optional<std::string> hiding_value() const;

  /// Whether there is a GPU that a process could have opened, even if we cannot measure it.
  bool gpu_reachable() const;
  /// Whether no source hung, failed or left a gap.
  bool readings_whole() const;
  /// Whether the driver would have listed any measured process that held a context, by its own pid.
  bool lists_reliable() const;
  /// Whether any process that started CUDA in the usual way would have been heard from.
  bool witnessed() const;
  /// Whether some process had CUDA ready while the witness was not counting its launches.
  bool unwatched_cuda() const;
  /// Whether any GPU worked for anyone during the measurement; and whether it was idle just before.
  bool gpu_worked() const;
  bool gpu_woke() const;
  /// The mean number of CPU cores that the measured processes used.
  Maybe cpu_cores() const;
  /// "pid 4242 (ollama), pid 4250", for the neighbours or only for those that came after the start.
  std::string neighbours_text(bool newcomers_only = false) const;
};

}  // namespace gpuscope
