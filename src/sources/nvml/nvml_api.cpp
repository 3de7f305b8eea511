#include "sources/nvml/nvml_api.h"

#include <sys/auxv.h>

#include "util/shared_library.h"
#include "util/text.h"

namespace gpuscope::nvml {
namespace {

class Binder {
 public:
  explicit Binder(void* library) : library_(library) {}

  /// Takes the first of the names that the driver has.
  template <class... Args, class... Names>
  bool operator()(Function<Args...>& function, Names... symbols) const {
    return (bind_symbol(library_, symbols, function.address) || ...);
  }

  /// Each version of the call has its own record.
  void operator()(ProcessList& list, const std::string& name) const {
    const bool long_records = (*this)(list.read, (name + "_v3").c_str(), (name + "_v2").c_str());
    if (!long_records) (*this)(list.read, name.c_str());
    list.record_size = long_records ? 24 : sizeof(ProcessHead);
  }

 private:
  void* library_;
};

Result<Api> load() {
  if (getauxval(AT_BASE) == 0) return failure("this fully static build of gpuscope cannot load NVML");
  // The name without ".1" is also that of the toolkit's link stub.
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return failure(format("no NVIDIA driver was found ({})", dlerror()));
  const Binder bind(library);
  Api api;
  bind(api.init, "nvmlInit_v2");
  bind(api.driver_version, "nvmlSystemGetDriverVersion");
  bind(api.cuda_version, "nvmlSystemGetCudaDriverVersion");
  bind(api.device_count, "nvmlDeviceGetCount_v2");
  bind(api.handle, "nvmlDeviceGetHandleByIndex_v2");
  bind(api.name, "nvmlDeviceGetName");
  bind(api.uuid, "nvmlDeviceGetUUID");
  bind(api.pci, "nvmlDeviceGetPciInfo_v3");
  bind(api.compute_capability, "nvmlDeviceGetCudaComputeCapability");
  bind(api.cores, "nvmlDeviceGetNumGpuCores");
  bind(api.minor_number, "nvmlDeviceGetMinorNumber");
  bind(api.power_limit, "nvmlDeviceGetEnforcedPowerLimit");
  bind(api.compute_mode, "nvmlDeviceGetComputeMode");
  bind(api.power_usage, "nvmlDeviceGetPowerUsage");
  bind(api.mig_mode, "nvmlDeviceGetMigMode");
  bind(api.encoder, "nvmlDeviceGetEncoderUtilization");
  bind(api.decoder, "nvmlDeviceGetDecoderUtilization");
  bind(api.clock, "nvmlDeviceGetClockInfo");
  bind(api.max_clock, "nvmlDeviceGetMaxClockInfo");
  bind(api.temperature, "nvmlDeviceGetTemperature");
  bind(api.utilization, "nvmlDeviceGetUtilizationRates");
  bind(api.memory, "nvmlDeviceGetMemoryInfo");
  bind(api.memory_v2, "nvmlDeviceGetMemoryInfo_v2");
  bind(api.throttle, "nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons");
  bind(api.energy, "nvmlDeviceGetTotalEnergyConsumption");
  bind(api.samples, "nvmlDeviceGetSamples");
  bind(api.fields, "nvmlDeviceGetFieldValues");
  bind(api.compute_processes, "nvmlDeviceGetComputeRunningProcesses");
  bind(api.graphics_processes, "nvmlDeviceGetGraphicsRunningProcesses");
  bind(api.mps_processes, "nvmlDeviceGetMPSComputeRunningProcesses");
  bind(api.process_use, "nvmlDeviceGetProcessUtilization");
  bind(api.gpm_support, "nvmlGpmQueryDeviceSupport");
  bind(api.gpm_allocate, "nvmlGpmSampleAlloc");
  bind(api.gpm_free, "nvmlGpmSampleFree");
  bind(api.gpm_sample, "nvmlGpmSampleGet");
  bind(api.gpm_metrics, "nvmlGpmMetricsGet");
  return api;
}

}  // namespace

const Result<Api>& api() {
  static const auto* loaded = new Result<Api>(load());  // Threads stuck in the driver outlive main().
  return *loaded;
}

std::string explain(Status status) {
  switch (status) {
    case kNotSupported:
      return "this GPU does not report it";
    case kNoPermission:
      return "this user is not permitted to read it";
    case kDriverNotLoaded:
      return "the NVIDIA kernel module is not loaded";
    case kFunctionNotFound:
      return "this driver is too old to report it";
    case kGpuLost:
      return "the GPU has fallen off the bus; see `dmesg | grep Xid`";
    case kResetRequired:
      return "the GPU needs a reset; see `dmesg | grep Xid`";
    case kBlockedBySystem:
      return "the operating system or a cgroup blocks access to the GPU";
    case kVersionMismatch:
      return "the NVIDIA library and kernel module are of different versions; reboot, or reload the module";
    case kGpuNotFound:
      return "the driver found no GPU";
    default:
      return format("the driver failed with NVML error {}", status);
  }
}

}  // namespace gpuscope::nvml
