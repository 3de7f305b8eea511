// The stand-in NVML's entry points that an old driver lacks.

#include <cmath>

#include "standins/nvml_machine.h"

using namespace gpuscope;
using namespace gpuscope::nvml;
using namespace standin;

namespace {

constexpr Nanos kUpdate = 100 * kMillisecond;
constexpr Nanos kGpmLag = 80 * kMillisecond;
constexpr Nanos kRingStep = 20 * kMillisecond;
constexpr Nanos kRingLength = 120;

Nanos last_update(Nanos time) { return time - time % kUpdate; }

struct Counter {
  Nanos until = 0;
  double millijoules = 25'984'921;
  int resets = 0;
};

}  // namespace

struct gpuscope::nvml::OpaqueGpmSample {
  Handle handle;
  Nanos time;
};

extern "C" {

Status nvmlDeviceGetMemoryInfo(Handle handle, Memory* memory);

Status nvmlDeviceGetMemoryInfo_v2(Handle handle, MemoryV2* memory) {
  Memory plain{};
  const Status status = nvmlDeviceGetMemoryInfo(handle, &plain);
  *memory = {memory->version, plain.total, 0, plain.free, plain.used};
  return status;
}

Status nvmlDeviceGetNumGpuCores(Handle handle, unsigned* cores) {
  return serve(handle, "facts", [&](const Machine&, int) { *cores = 132 * 128; });
}

Status nvmlDeviceGetMigMode(Handle handle, unsigned* mode, unsigned* pending) {
  return serve(handle, "facts",
               [&](const Machine& machine, int) { *mode = *pending = machine.number("mig"); });
}

Status nvmlDeviceGetComputeRunningProcesses_v3(Handle handle, unsigned* count, void* records) {
  if (const std::lock_guard lock(Machine::mutex); !Machine::current().setting("listed_as").empty())
    return *count = 0, kSuccess;
  return list_processes(handle, count, records, 24);
}

Status nvmlDeviceGetMPSComputeRunningProcesses_v3(Handle handle, unsigned* count, void* records) {
  if (const std::lock_guard lock(Machine::mutex); !Machine::current().lists("listed_as", "mps"))
    return *count = 0, kSuccess;
  return list_processes(handle, count, records, 24);
}

Status nvmlDeviceGetGraphicsRunningProcesses_v3(Handle handle, unsigned* count, void* records) {
  if (const std::lock_guard lock(Machine::mutex); !Machine::current().lists("listed_as", "graphics"))
    return *count = 0, kSuccess;
  return list_processes(handle, count, records, 24);
}

Status nvmlDeviceGetSamples(Handle handle, int /*kind*/, uint64_t since_us, int* /*type*/, unsigned* count,
                            Sample* samples) {
  return serve(handle, "ring", [&](const Machine& machine, int gpu) {
    const Nanos newest = now() - now() % kRingStep;
    const Nanos offset = wall_offset();
    const unsigned room = std::exchange(*count, 0);
    for (Nanos time = newest - (kRingLength - 1) * kRingStep; time <= newest && *count < room;
         time += kRingStep) {
      const uint64_t stamp_us = (time + offset) / 1000;
      if (stamp_us > since_us)
        samples[(*count)++] = {stamp_us, {static_cast<unsigned>(machine.sensed_mw(gpu, time))}};
    }
    return *count > 0 ? kSuccess : kNotFound;
  });
}

Status nvmlDeviceGetFieldValues(Handle handle, int /*count*/, FieldValue* field) {
  return serve(handle, "instant", [&](const Machine& machine, int gpu) {
    const bool known =
        field->field == kInstantPowerField && (field->scope == kGpuScope || machine.number("module") != 0);
    field->status = known ? kSuccess : kNotSupported;
    field->value.as_unsigned = std::lround(machine.sensed_mw(gpu, last_update(now())));
  });
}

Status nvmlDeviceGetTotalEnergyConsumption(Handle handle, uint64_t* millijoules) {
  static auto& counters = *new std::map<int, Counter>;
  return serve(handle, "energy", [&](const Machine& machine, int gpu) {
    const Nanos updated = last_update(now());
    Counter& counter = counters.try_emplace(gpu, Counter{updated}).first->second;
    const double gain = machine.number("counter_percent", 100) / 100.0;
    counter.millijoules +=
        gain * machine.mean(gpu, counter.until, updated).power_mw * to_seconds(updated - counter.until);
    counter.until = updated;
    if (std::exchange(counter.resets, machine.number("counter_resets")) != machine.number("counter_resets"))
      counter.millijoules = 0;
    *millijoules = std::llround(counter.millijoules);
  });
}

Status nvmlGpmQueryDeviceSupport(Handle handle, GpmSupport* support) {
  return serve(handle, "facts", [&](const Machine& machine, int) {
    support->supported = machine.lists("without", "gpm") ? 0 : 1;
  });
}

Status nvmlGpmSampleAlloc(GpmSample* sample) {
  *sample = new OpaqueGpmSample{};
  return kSuccess;
}

Status nvmlGpmSampleFree(GpmSample sample) {
  delete sample;
  return kSuccess;
}

Status nvmlGpmSampleGet(Handle handle, GpmSample sample) {
  return serve(handle, "gpm", [&](const Machine& machine, int) {
    // A card that updates more slowly than it is polled often gives two samples from one period.
    const Nanos period = machine.number("gpm_period_ms", 100) * kMillisecond;
    *sample = {handle, now() - now() % period - kGpmLag};
  });
}

Status nvmlGpmMetricsGet(GpmMetrics* request) {
  return serve(request->first->handle, "gpm", [&](const Machine& machine, int gpu) {
    const bool same_period = request->first->time == request->second->time;
    Reading reading;
    if (!same_period && machine.number("gpm_dead") == 0)
      reading = machine.mean(gpu, request->first->time, request->second->time);
    for (unsigned i = 0; i < request->count; ++i) {
      GpmMetric& metric = request->metrics[i];
      metric.status = metric.id <= kGpmFp16 ? kSuccess : kNotSupported;
      metric.value = same_period && metric.id == kGpmGraphics ? NAN : reading.gpm[metric.id];
    }
  });
}

}  // extern "C"
