#pragma once

// The metric catalogue: every view takes its names, labels and help from here.

#include <optional>

#include "util/enum_names.h"

namespace gpuscope {

using Maybe = std::optional<double>;

/// An activity figure, 0 to 1.
enum class Share { busy, sm, tensor, cuda_cores, fp32, fp64, fp16, integer, dram, occupancy };
constexpr auto names(Share) {
  return name_list("busy", "sm", "tensor", "cuda_cores", "fp32", "fp64", "fp16", "int", "dram", "occupancy");
}

using Activity = EnumMap<Share, Maybe>;

/// The non-tensor math pipes. `cuda_cores` is the busiest of them, and is never stored.
inline constexpr std::array kMathPipes{Share::fp32, Share::fp64, Share::fp16, Share::integer};

/// The parts that add up to a board's energy.
enum class Part { idle, context, work, others, profiler, unattributed };
constexpr auto names(Part) {
  return name_list("idle", "context", "work", "others", "profiler", "unattributed");
}

struct Description {
  std::string_view label;
  std::string_view meaning;
};

constexpr Description describe(Share share) {
  constexpr std::array<Description, kCount<Share>> kTable{{
      {"busy", "Share of time that some kernel was running (nvidia-smi's utilization)"},
      {"SMs active", "Share of multiprocessors that had work, averaged over time"},
      {"tensor cores", "Share of cycles that the tensor pipe was active"},
      {"CUDA cores", "The busiest of the FP32, FP64, FP16 and integer pipes"},
      {"FP32", "Use of the FP32 pipe, against its peak"},
      {"FP64", "Use of the FP64 pipe, against its peak"},
      {"FP16", "Use of the non-tensor FP16 pipe, against its peak"},
      {"integer", "Use of the integer pipe, against its peak"},
      {"memory", "Memory bandwidth in use, against its peak"},
      {"occupancy", "Resident warps, against the most that fit"},
  }};
  return kTable[static_cast<size_t>(share)];
}

constexpr Description describe(Part part) {
  constexpr std::array<Description, kCount<Part>> kTable{{
      {"idle board", "drawn with nothing running"},
      {"open context", "the driver holds clocks up while CUDA is initialised"},
      {"work", "added by the measured processes' GPU work"},
      {"others", "added by other processes' work"},
      {"profiler", "added by counter sampling, not by the program"},
      {"unattributed", "measured, but the evidence does not say whose"},
  }};
  return kTable[static_cast<size_t>(part)];
}

}  // namespace gpuscope
