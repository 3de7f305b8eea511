#pragma once

// The part of NVML that gpuscope calls, declared here so that it builds with no CUDA toolkit.
// tests/nvml_layout.cpp checks it against nvml.h.

#include <cstdint>
#include <string>

#include "util/error.h"

namespace gpuscope::nvml {

using Status = int;
using Handle = struct OpaqueDevice*;
using GpmSample = struct OpaqueGpmSample*;

constexpr Status kSuccess = 0;
constexpr Status kNotSupported = 3;
constexpr Status kNoPermission = 4;
constexpr Status kNotFound = 6;
constexpr Status kInsufficientSize = 7;
constexpr Status kDriverNotLoaded = 9;
constexpr Status kFunctionNotFound = 13;
constexpr Status kGpuLost = 15;
constexpr Status kResetRequired = 16;
constexpr Status kBlockedBySystem = 17;
constexpr Status kVersionMismatch = 18;
constexpr Status kGpuNotFound = 28;

constexpr uint64_t kNotAvailable = ~uint64_t{0};
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kBoardPowerSamples = 0;
constexpr int kModulePowerSamples = 7;
constexpr unsigned kInstantPowerField = 186;
constexpr unsigned kGpuScope = 0;
constexpr unsigned kModuleScope = 1;

enum GpmId : unsigned {
  kGpmGraphics = 1,
  kGpmSm = 2,
  kGpmOccupancy = 3,
  kGpmInteger = 4,
  kGpmTensor = 5,
  kGpmDram = 10,
  kGpmFp64 = 11,
  kGpmFp32 = 12,
  kGpmFp16 = 13,
  kGpmPcieSent = 20,
  kGpmPcieReceived = 21,
};

struct Utilization {
  unsigned gpu, memory;
};
struct Memory {
  uint64_t total, free, used;
};
struct MemoryV2 {
  unsigned version = sizeof(MemoryV2) | 2U << 24;
  uint64_t total, reserved, free, used;
};
struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};
/// How every version of the process record starts.
struct ProcessHead {
  unsigned pid;
  uint64_t memory;
};
struct ProcessUse {
  unsigned pid;
  uint64_t stamp_us;
  unsigned sm, memory, encoder, decoder;
};
/// Power comes as an unsigned int, in milliwatts.
union Value {
  unsigned as_unsigned;
  uint64_t whole;
};
struct Sample {
  uint64_t stamp_us;
  Value value;
};
struct FieldValue {
  unsigned field, scope;
  int64_t stamp_us, latency_us;
  int type;
  Status status;
  Value value;
};
struct GpmSupport {
  unsigned version = 1;
  unsigned supported;
};
struct GpmMetric {
  unsigned id;
  Status status;
  double value;
  const char* descriptions[3];
};
struct GpmMetrics {
  unsigned version = 1;
  unsigned count;
  GpmSample first, second;
  GpmMetric metrics[512];  // More than any driver's; it grows with each release.
};

/// One entry point. Old drivers lack many, and calling one of those fails like any other call.
template <class... Args>
struct Function {
  Status (*address)(Args...) = nullptr;
  Status operator()(Args... args) const { return address != nullptr ? address(args...) : kFunctionNotFound; }
};

struct ProcessList {
  Function<Handle, unsigned*, void*> read;
  size_t record_size = 0;
};

struct Api {
  Function<> init;
  Function<char*, unsigned> driver_version;
  Function<int*> cuda_version;
  Function<unsigned*> device_count;
  Function<unsigned, Handle*> handle;
  Function<Handle, char*, unsigned> name, uuid;
  Function<Handle, PciInfo*> pci;
  Function<Handle, int*, int*> compute_capability;
  Function<Handle, unsigned*> cores, minor_number, power_limit, compute_mode, power_usage;
  Function<Handle, unsigned*, unsigned*> mig_mode, encoder, decoder;
  Function<Handle, int, unsigned*> clock, max_clock, temperature;
  Function<Handle, Utilization*> utilization;
  Function<Handle, Memory*> memory;
  Function<Handle, MemoryV2*> memory_v2;
  Function<Handle, uint64_t*> throttle, energy;
  Function<Handle, int, uint64_t, int*, unsigned*, Sample*> samples;
  Function<Handle, int, FieldValue*> fields;
  ProcessList compute_processes, graphics_processes, mps_processes;
  Function<Handle, ProcessUse*, unsigned*, uint64_t> process_use;
  Function<Handle, GpmSupport*> gpm_support;
  Function<GpmSample*> gpm_allocate;
  Function<GpmSample> gpm_free;
  Function<Handle, GpmSample> gpm_sample;
  Function<GpmMetrics*> gpm_metrics;
};

/// The driver's library, opened once and kept.
const Result<Api>& api();

/// A status in users' words.
std::string explain(Status status);

/// Whether asking again is pointless.
constexpr bool is_permanent(Status status) {
  return status == kNotSupported || status == kFunctionNotFound || status == kNoPermission;
}

}  // namespace gpuscope::nvml
