#include "sources/nvml/gpu_source.h"

#include <utility>

namespace gpuscope::nvml {
namespace {

constexpr Nanos kVideoPeriod = 900 * kMillisecond;

std::string why_no_gpm(const NvmlOptions& options) {
  if (options.quick) return "it needs two samples, which --quick leaves out";
  return options.gpm ? "" : "GPM is switched off; --counters gives the split";
}

}  // namespace

Status read_memory(const Api& api, Handle handle, Memory& memory) {
  MemoryV2 newer{};
  Status status = api.memory_v2(handle, &newer);
  memory = {newer.total, newer.free, newer.used};
  if (status != kSuccess) status = api.memory(handle, &memory);
  // Where memory is shared with the CPU, some drivers succeed and give no figure.
  const bool sensible = memory.total > 0 && memory.total != kNotAvailable && memory.used <= memory.total;
  return status == kSuccess && !sensible ? kNotSupported : status;
}

GpuSource::GpuSource(GpuLink gpu, const NvmlOptions& options, Batch& facts)
    : gpu_(std::move(gpu)),
      quick_(options.quick),
      power_(gpu_),
      activity_(gpu_, why_no_gpm(options), facts),
      processes_(gpu_),
      whole_(device(), ""),
      memory_(device(), "memory_bytes"),
      clock_(device(), "clock_mhz"),
      temperature_(device(), "temperature_c") {}

Maybe GpuSource::read_video(Nanos time, Batch& batch) {
  if (quick_ || time - video_read_ < kVideoPeriod) return video_;
  video_read_ = time;
  video_.reset();
  for (const auto& [engine, name] :
       {std::pair(gpu_.api.encoder, "encoder_share"), std::pair(gpu_.api.decoder, "decoder_share")}) {
    unsigned percent = 0, period_us = 0;
    if (engine(gpu_.handle, &percent, &period_us) != kSuccess) continue;
    video_ = std::max(video_, Maybe(percent / 100.0));
    batch.add(Gauge{time, device(), name, percent / 100.0});
  }
  return video_;
}

bool GpuSource::read_state(StateReading& state, Batch& batch) {
  const Api& api = gpu_.api;
  unsigned value = 0;
  const Status status = api.clock(gpu_.handle, kSmClock, &value);
  const bool lost = status != kSuccess && !is_permanent(status);  // A dead GPU may just say "unknown error".
  if (lost && !lost_) batch.add(Loss{"gpu_lost"});
  lost_ = !whole_.check(lost ? status : kSuccess, batch);
  if (lost_) return false;
  if (clock_.check(status, batch)) state.clock_mhz = value;
  if (api.clock(gpu_.handle, kMemoryClock, &value) == kSuccess) state.memory_clock_mhz = value;
  if (temperature_.check(api.temperature(gpu_.handle, 0, &value), batch)) state.temperature_c = value;
  if (Memory memory{}; memory_.check(read_memory(api, gpu_.handle, memory), batch)) {
    state.memory_used_bytes = static_cast<double>(memory.used);
    const double reserved =
        static_cast<double>(memory.total - memory.used) - static_cast<double>(memory.free);
    if (std::exchange(reserved_bytes_, reserved) != reserved)
      batch.add(Gauge{state.time, device(), "memory_reserved_bytes", reserved});
  }
  if (uint64_t reasons = 0; api.throttle(gpu_.handle, &reasons) == kSuccess) state.throttle = reasons;
  state.video = read_video(state.time, batch);
  return true;
}

void GpuSource::poll(Batch& batch, Occasion occasion) {
  StateReading state{.time = now(), .device = device()};
  if (!read_state(state, batch)) return;
  activity_.read(batch, occasion);
  processes_.read(state, batch);
  batch.add(state);
  if (!quick_) power_.read_counter(batch, occasion == Occasion::edge);
  power_.read_power(batch);
}

}  // namespace gpuscope::nvml
