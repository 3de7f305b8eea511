#pragma once

#include "samples/samples.h"

namespace gpuscope {

enum class Clue {
  // From gpuscope itself.
  witness_offered,   ///< The command was started with the witness in its environment.
  witness_withheld,  ///< text: why it was not.
  driver_failed,     ///< NVML did not start. value: its code, or -1 for no library. text: the reason.
  // From the witness inside a measured process.
  cuda_starting,    ///< The process called cuInit.
  visible_devices,  ///< text: CUDA_VISIBLE_DEVICES at that moment, if it was set.
  watching,         ///< The witness sees every driver call, so silence about kernels means none ran.
  not_watching,     ///< It does not, or no longer does. text: why.
  initialised,      ///< cuInit succeeded. value: the number of devices that it sees.
  context,          ///< A context was made on `device`. value: the device's SM count.
  memory,           ///< Device memory was allocated. value: bytes, if known.
  kernel,           ///< A kernel or graph was launched on `device`.
  call_failed,      ///< text: the CUDA function. value: its error code.
  tracing,          ///< Kernel tracing began.
  trace_ended,      ///< Everything traced was sent.
  exited,           ///< A process that had called cuInit is gone.
};
constexpr auto names(Clue) {
  return name_list("witness_offered", "witness_withheld", "driver_failed", "cuda_starting", "visible_devices",
                   "watching", "not_watching", "initialised", "context", "memory", "kernel", "call_failed",
                   "tracing", "trace_ended", "exited");
}

/// One observation about whether and how a measured process used the GPU.
struct Evidence {
  static constexpr const char* kTable = "evidence";
  Nanos time = 0;
  int pid = 0;
  int device = kNoDevice;
  Clue clue = Clue::witness_offered;
  std::string text;
  int64_t value = 0;

  static void columns(auto& s, auto&& f) {
    f("time_ns", s.time), f("pid", s.pid), f("device", s.device), f("clue", s.clue), f("text", s.text);
    f("value", s.value);
  }
};

}  // namespace gpuscope
