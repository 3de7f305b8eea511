// The stand-in NVML's entry points that even an old driver has.

#include <cmath>
#include <cstdio>

#include "standins/nvml_machine.h"

using namespace gpuscope;
using namespace gpuscope::nvml;
using namespace standin;

extern "C" {

Status nvmlInit_v2() {
  return serve(nullptr, "init", [](const Machine& machine, int) { return machine.number("init_status"); });
}

Status nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return serve(nullptr, "facts", [&](const Machine& machine, int) {
    snprintf(text, size, "%s", machine.setting("driver", "580.65.06").c_str());
  });
}

Status nvmlSystemGetCudaDriverVersion(int* version) {
  return serve(nullptr, "facts",
               [&](const Machine& machine, int) { *version = machine.number("cuda_version", 13000); });
}

Status nvmlDeviceGetCount_v2(unsigned* count) {
  return serve(nullptr, "facts", [&](const Machine& machine, int) { *count = machine.number("gpus", 1); });
}

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* handle) {
  *handle = reinterpret_cast<Handle>(intptr_t{index} + 1);
  return serve(*handle, "facts", [](const Machine& machine, int gpu) {
    return machine.lists("forbidden", std::to_string(gpu)) ? kNoPermission : kSuccess;
  });
}

Status nvmlDeviceGetName(Handle handle, char* text, unsigned size) {
  return serve(handle, "facts", [&](const Machine& machine, int) {
    snprintf(text, size, "%s", machine.setting("name", "NVIDIA H100 80GB HBM3").c_str());
  });
}

Status nvmlDeviceGetUUID(Handle handle, char* text, unsigned size) {
  return serve(handle, "facts", [&](const Machine& machine, int gpu) {
    snprintf(text, size, "GPU-%08x-0000-0000-0000-%012x", machine.number("host"), gpu);
  });
}

Status nvmlDeviceGetPciInfo_v3(Handle handle, PciInfo* pci) {
  return serve(handle, "facts", [&](const Machine&, int gpu) {
    snprintf(pci->bus_id, sizeof pci->bus_id, "00000000:%02X:00.0", gpu + 1);
  });
}

Status nvmlDeviceGetCudaComputeCapability(Handle handle, int* major, int* minor) {
  return serve(handle, "facts", [&](const Machine& machine, int) {
    *major = machine.number("capability", 90) / 10;
    *minor = machine.number("capability", 90) % 10;
  });
}

Status nvmlDeviceGetMinorNumber(Handle handle, unsigned* number) {
  return serve(handle, "facts", [&](const Machine&, int gpu) { *number = gpu; });
}

Status nvmlDeviceGetEnforcedPowerLimit(Handle handle, unsigned* milliwatts) {
  return serve(handle, "power", [&](const Machine&, int) { *milliwatts = 700'000; });
}

Status nvmlDeviceGetComputeMode(Handle handle, unsigned* mode) {
  return serve(handle, "facts", [&](const Machine& machine, int) { *mode = machine.number("compute_mode"); });
}

Status nvmlDeviceGetMaxClockInfo(Handle handle, int /*kind*/, unsigned* mhz) {
  return serve(handle, "clock", [&](const Machine&, int) { *mhz = 1980; });
}

Status nvmlDeviceGetClockInfo(Handle handle, int kind, unsigned* mhz) {
  return serve(handle, "clock", [&](const Machine& machine, int gpu) {
    *mhz = kind == kSmClock ? std::lround(machine.at(gpu, now()).clock_mhz) : 2619;
  });
}

Status nvmlDeviceGetTemperature(Handle handle, int /*sensor*/, unsigned* celsius) {
  return serve(handle, "temperature", [&](const Machine& machine, int gpu) {
    *celsius = std::lround(machine.at(gpu, now()).temperature_c);
  });
}

Status nvmlDeviceGetCurrentClocksThrottleReasons(Handle handle, uint64_t* reasons) {
  return serve(handle, "clock", [&](const Machine& machine, int gpu) {
    *reasons = std::lround(machine.at(gpu, now()).reasons) | machine.number("throttle");
  });
}

Status nvmlDeviceGetPowerUsage(Handle handle, unsigned* milliwatts) {
  return serve(handle, "power", [&](const Machine& machine, int gpu) {
    const Nanos updated = now() - now() % (100 * kMillisecond);
    *milliwatts = std::lround(machine.mean(gpu, updated - kSecond, updated).power_mw);
  });
}

Status nvmlDeviceGetUtilizationRates(Handle handle, Utilization* use) {
  return serve(handle, "utilization", [&](const Machine& machine, int gpu) {
    const Nanos updated = now() - now() % (200 * kMillisecond);
    Reading reading = machine.mean(gpu, updated - 200 * kMillisecond, updated);
    *use = {static_cast<unsigned>(std::lround(reading.gpm[kGpmGraphics])),
            static_cast<unsigned>(reading.gpm[kGpmDram])};
  });
}

Status nvmlDeviceGetEncoderUtilization(Handle handle, unsigned* percent, unsigned* /*period_us*/) {
  return serve(handle, "video", [&](const Machine& machine, int) { *percent = machine.number("encoder"); });
}

Status nvmlDeviceGetMemoryInfo(Handle handle, Memory* memory) {
  return serve(handle, "memory", [&](const Machine& machine, int gpu) {
    const uint64_t used = std::min(kTotalBytes, kContextBytes * machine.processes(gpu, now()).size());
    *memory = {kTotalBytes, kTotalBytes - used, used};
  });
}

Status nvmlDeviceGetComputeRunningProcesses(Handle handle, unsigned* count, void* records) {
  return list_processes(handle, count, records, sizeof(ProcessHead));
}

Status nvmlDeviceGetProcessUtilization(Handle handle, ProcessUse* uses, unsigned* count,
                                       uint64_t /*since_us*/) {
  return serve(handle, "process_use", [&](const Machine& machine, int gpu) {
    const auto& processes = machine.processes(gpu, now() - 100 * kMillisecond);
    unsigned working = 0;
    for (const auto& [pid, load] : processes) working += load != "open" ? 1 : 0;
    if (working == 0) return kNotFound;
    if (*count < working) return *count = working, kInsufficientSize;
    *count = 0;
    for (const auto& [pid, load] : processes) {
      if (load == "open" || machine.lists("unlisted", std::to_string(pid))) continue;
      uses[(*count)++] = {static_cast<unsigned>(pid),
                          static_cast<uint64_t>(read_clock(CLOCK_REALTIME) / 1000), 99 / working};
    }
    return kSuccess;
  });
}

}  // extern "C"
