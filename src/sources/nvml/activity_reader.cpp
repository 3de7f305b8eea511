#include "sources/nvml/activity_reader.h"

#include <algorithm>
#include <cmath>

namespace gpuscope::nvml {
namespace {

constexpr std::array<std::pair<GpmId, Share>, 9> kGpmShares{{
    {kGpmGraphics, Share::busy},
    {kGpmSm, Share::sm},
    {kGpmTensor, Share::tensor},
    {kGpmFp32, Share::fp32},
    {kGpmFp64, Share::fp64},
    {kGpmFp16, Share::fp16},
    {kGpmInteger, Share::integer},
    {kGpmDram, Share::dram},
    {kGpmOccupancy, Share::occupancy},
}};

// In MiB/s. NVML's own call for these blocks for 20 ms.
constexpr std::array<std::pair<GpmId, const char*>, 2> kGpmRates{{
    {kGpmPcieSent, "pcie_tx_bytes_per_s"},
    {kGpmPcieReceived, "pcie_rx_bytes_per_s"},
}};

constexpr Nanos kGpmPeriod = 100 * kMillisecond;
constexpr Nanos kUtilizationWindow = 200 * kMillisecond;
// Utilization can trail the end of work by a second, so only a longer disagreement is GPM's fault.
constexpr Nanos kLongContradiction = 1500 * kMillisecond;
// After a suspend or a hang, one reading cannot speak for all the time that was missed.
constexpr Nanos kLongestReading = 3 * kSecond;

std::string why_no_split(const GpuLink& gpu) {
  if (gpu.device.mig) return "MIG is on, and the driver gives no activity for the whole card";
  if (gpu.device.compute_capability.value_or(99) < 7.45)
    return "cards before Turing cannot be sampled for it";
  return "this card has no GPM; --counters gives the split";
}

}  // namespace

ActivityReader::ActivityReader(const GpuLink& gpu, const std::string& why_no_gpm, Batch& facts)
    : gpu_(gpu), busy_(gpu.device.id, "activity.busy") {
  GpmSupport support{};
  auto metrics = std::make_unique<GpmMetrics>();
  if (why_no_gpm.empty() && !gpu.device.mig && gpu.api.gpm_support(gpu.handle, &support) == kSuccess &&
      support.supported != 0 && gpu.api.gpm_allocate(&metrics->first) == kSuccess &&
      gpu.api.gpm_allocate(&metrics->second) == kSuccess) {
    gpm_ = std::move(metrics);
    return;
  }
  facts.add(
      Note{gpu.device.id, NoteKind::absent, "activity", why_no_gpm.empty() ? why_no_split(gpu) : why_no_gpm});
}

ActivityReader::~ActivityReader() {
  if (!gpm_) return;
  gpu_.api.gpm_free(gpm_->first);
  gpu_.api.gpm_free(gpm_->second);
}

Maybe ActivityReader::read_utilization(Batch& batch, Nanos time) {
  Utilization use{};
  if (!busy_.worth_asking() || !busy_.check(gpu_.api.utilization(gpu_.handle, &use), batch)) return {};
  if (use.gpu > 100) return {};
  const Nanos since = std::exchange(utilization_until_, time);
  ActivityReading reading{time - since > kLongestReading ? time - kUtilizationWindow : since, time,
                          gpu_.device.id, ActivitySource::utilization};
  reading.shares[Share::busy] = use.gpu / 100.0;
  batch.add(reading);
  batch.add(Gauge{time, gpu_.device.id, "memory_copy_share", use.memory / 100.0});
  return reading.shares[Share::busy];
}

std::optional<Activity> ActivityReader::compare_samples() {
  gpm_->count = 0;
  for (const auto& [id, share] : kGpmShares) gpm_->metrics[gpm_->count++] = {id};
  for (const auto& [id, name] : kGpmRates) gpm_->metrics[gpm_->count++] = {id};
  if (gpu_.api.gpm_metrics(gpm_.get()) != kSuccess) return std::nullopt;
  Activity shares;
  for (size_t i = 0; i < kGpmShares.size(); ++i) {
    const GpmMetric& metric = gpm_->metrics[i];
    if (metric.status != kSuccess) continue;
    // Two samples from one of the card's 100 ms periods give success, with zeros and a NaN.
    if (!std::isfinite(metric.value)) return std::nullopt;
    shares[kGpmShares[i].second] = std::clamp(metric.value / 100, 0.0, 1.0);
  }
  return shares;
}

void ActivityReader::read_gpm(Batch& batch, Nanos time, Maybe utilization) {
  if (gpu_.api.gpm_sample(gpu_.handle, gpm_->second) != kSuccess) {
    if (std::exchange(gpm_until_, 0) != 0) batch.add(Loss{"gpm_interruptions"});
    return;
  }
  if (gpm_until_ != 0 && time - gpm_until_ < kLongestReading) {
    const std::optional<Activity> shares = compare_samples();
    if (!shares) return;  // The next sample will span both polls.
    const bool contradicted = utilization > 0.5 && (*shares)[Share::busy] == 0.0;
    contradicted_since_ = contradicted ? std::min(contradicted_since_, time) : kNever;
    if (time - contradicted_since_ > kLongContradiction) {
      batch.add(Loss{"gpm_zeros_on_a_busy_gpu"});
    } else if (!contradicted || time - contradicted_since_ + (time - gpm_until_) < 2 * kUtilizationWindow) {
      batch.add(ActivityReading{gpm_until_, time, gpu_.device.id, ActivitySource::gpm, *shares});
      for (size_t i = 0; i < kGpmRates.size(); ++i) {
        const GpmMetric& rate = gpm_->metrics[kGpmShares.size() + i];
        if (rate.status == kSuccess && rate.value >= 0)
          batch.add(Gauge{time, gpu_.device.id, kGpmRates[i].second, rate.value * (1 << 20)});
      }
    }
  }
  std::swap(gpm_->first, gpm_->second);
  gpm_until_ = time;
}

void ActivityReader::read(Batch& batch, Occasion occasion) {
  // GPM counts in whole periods, so a reading between the routine ones would get a wrong length.
  if (occasion == Occasion::edge && gpm_until_ != 0)
    return void(batch.mark = std::min(batch.mark, gpm_until_));
  Nanos time = now() - kActivityLag;
  // For the same reason, a poll that the driver held up, as it does while a context closes, counts as on
  // time.
  const Nanos late = (time - gpm_until_) % kGpmPeriod;
  const bool held_up =
      gpm_until_ != 0 && time - gpm_until_ > kGpmPeriod && late > kGpmPeriod / 20 && late < kGpmPeriod / 2;
  held_up_ = held_up && !held_up_;  // Twice in a row is a change of pace.
  if (held_up_) time -= late;
  const Maybe utilization = read_utilization(batch, time);
  if (gpm_) read_gpm(batch, time, utilization);
  // After a sample that gave nothing, the next one has yet to speak for this time.
  batch.mark = std::min(batch.mark, gpm_until_ != 0 ? std::max(gpm_until_, time - 3 * kGpmPeriod) : time);
}

}  // namespace gpuscope::nvml
