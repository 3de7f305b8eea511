#include "sources/nvml/power_reader.h"

#include <algorithm>

namespace gpuscope::nvml {
namespace {

constexpr Nanos kCounterPeriod = 10 * kSecond;
constexpr Nanos kRingStalled = 500 * kMillisecond;
// Converting a wall-clock stamp twice never gives quite the same time.
constexpr Nanos kStampSlack = kMillisecond;
constexpr size_t kRingCapacity = 256;

/// Ampere and later, but for the A100, report a one-second average.
Sensor plain_sensor(const Device& device) {
  return !device.compute_capability || *device.compute_capability > 8.05 ? Sensor::average : Sensor::instant;
}

}  // namespace

Status read_instant_power(const Api& api, Handle handle, unsigned scope, unsigned& milliwatts) {
  FieldValue field{.field = kInstantPowerField, .scope = scope};
  const Status status = api.fields(handle, 1, &field);
  milliwatts = field.value.as_unsigned;
  return status != kSuccess ? status : field.status;
}

bool PowerReader::read_ring(Batch& batch) {
  if (ring_.empty()) ring_.resize(kRingCapacity);
  const Nanos offset = wall_offset();
  const uint64_t since_us = newest_sample_ > 0 ? (newest_sample_ + offset) / kMicrosecond : 0;
  const int kind = gpu_.device.scope == "module" ? kModulePowerSamples : kBoardPowerSamples;
  int type = 0;
  unsigned count = ring_.size();
  const Status status = gpu_.api.samples(gpu_.handle, kind, since_us, &type, &count, ring_.data());
  has_ring_ = !is_permanent(status);
  const auto end = ring_.begin() + (status == kSuccess ? std::min<size_t>(count, ring_.size()) : 0);
  std::ranges::sort(ring_.begin(), end, {}, &Sample::stamp_us);
  const Nanos present = now();
  for (auto sample = ring_.begin(); sample != end; ++sample) {
    // Stamps from before a step of the wall clock land in the past or the future, and are dropped.
    const Nanos time = static_cast<Nanos>(sample->stamp_us) * kMicrosecond - offset;
    if (time <= newest_sample_ + kStampSlack || time > present + kStampSlack) continue;
    batch.add(PowerReading{time, gpu_.device.id, Sensor::ring, sample->value.as_unsigned * 1e-3});
    newest_sample_ = time;
  }
  return newest_sample_ > 0 && present - newest_sample_ < kRingStalled;
}

void PowerReader::read_power(Batch& batch) {
  if (has_ring_ && read_ring(batch)) return void(power_.check(kSuccess, batch));
  if (!power_.worth_asking()) return;
  const bool module = gpu_.device.scope == "module";
  unsigned milliwatts = 0;
  Sensor sensor = Sensor::instant;
  Status status = read_instant_power(gpu_.api, gpu_.handle, module ? kModuleScope : kGpuScope, milliwatts);
  if (status != kSuccess && !module) {
    sensor = plain_sensor(gpu_.device);
    status = gpu_.api.power_usage(gpu_.handle, &milliwatts);
  }
  if (power_.check(status, batch)) batch.add(PowerReading{now(), gpu_.device.id, sensor, milliwatts * 1e-3});
}

void PowerReader::read_counter(Batch& batch, bool due) {
  if (!has_counter_ || (!due && now() - counter_read_ < kCounterPeriod)) return;
  uint64_t millijoules = 0;
  const Status status = gpu_.api.energy(gpu_.handle, &millijoules);
  counter_read_ = now();
  has_counter_ = !is_permanent(status);
  if (status == kSuccess && millijoules != kNotAvailable) {
    batch.add(EnergyReading{counter_read_, gpu_.device.id, static_cast<int64_t>(millijoules * 1000)});
  }
}

}  // namespace gpuscope::nvml
