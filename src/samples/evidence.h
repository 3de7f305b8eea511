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
  // From procfs, about the measured processes. Each distinct text is given once.
  process,          ///< text: a process's name.
  unreadable,       ///< Its memory map is closed to us. text: its name.
  library,          ///< text: the path of a mapped library that bears on the GPU.
  device_open,      ///< text: a GPU device node that it holds open. Given for each process.
  witness_dropped,  ///< It holds a GPU device, and its environment no longer names the witness.
  forked,           ///< It inherited an open CUDA device from its parent.
  environment,      ///< text: one of the few variables that steer GPU use. detail: its value.
  connected,        ///< It is a client of a local socket. text: the address. value: the server, if on a GPU.
  cpu_time,         ///< value: nanoseconds of CPU used by them all since the start.
  // From files, read when the run is over and no kernel was seen.
  gpu_code,           ///< text: a program that carries CUDA kernels, or links or names a CUDA library.
  backend,            ///< text: a framework's GPU back end, on disk. detail: the framework.
  no_backend,         ///< text: a framework's library that has none beside it. detail: the framework.
  library_needed,     ///< text: a library that the loader cannot find. detail: the file that links it.
  library_named,      ///< The same, for one that a file only names, presumably to load it later.
  library_elsewhere,  ///< text: a path. detail: the missing library of which it is a copy or another version.
  driver_library,     ///< text: the libcuda.so.1 that the loader would pick; empty if there is none.
  probe,              ///< value: what cuInit returned in a process of our own.
  // About the machine, read at the same time.
  device_node,    ///< text: its path. value: the errno that opening it would give, or 0. detail: its group.
  pci_gpu,        ///< text: an NVIDIA card's address. detail: the kernel driver bound to it.
  kernel_module,  ///< text: the version of the loaded nvidia module.
  container,      ///< text: the file that shows it.
  secure_boot,
};
constexpr auto names(Clue) {
  return name_list("witness_offered", "witness_withheld", "driver_failed", "cuda_starting", "visible_devices",
                   "watching", "not_watching", "initialised", "context", "memory", "kernel", "call_failed",
                   "tracing", "trace_ended", "exited", "process", "unreadable", "library", "device_open",
                   "witness_dropped", "forked", "environment", "connected", "cpu_time", "gpu_code", "backend",
                   "no_backend", "library_needed", "library_named", "library_elsewhere", "driver_library",
                   "probe", "device_node", "pci_gpu", "kernel_module", "container", "secure_boot");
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
  std::string detail;

  static void columns(auto& s, auto&& f) {
    f("time_ns", s.time), f("pid", s.pid), f("device", s.device), f("clue", s.clue), f("text", s.text);
    f("value", s.value), f("detail", s.detail);
  }
};

}  // namespace gpuscope
