#include "sources/logs/gpu_columns.h"

namespace gpuscope {
namespace {

constexpr double kPercent = 0.01;
constexpr double kMebibyte = 1 << 20;

constexpr GpuColumn gauge(std::string_view name, double scale, const char* gauge) {
  return {name, Field::gauge, scale, Share::busy, gauge};
}

// Both the names that the header prints and those that --query-gpu takes. "utilization.memory" is the
// share of time that memory was in use, and no bandwidth.
constexpr auto kSmiCsv = std::to_array<GpuColumn>({
    {"timestamp", Field::time},
    {"index", Field::index},
    {"uuid", Field::uuid},
    {"gpu_uuid", Field::uuid},
    {"pci.bus_id", Field::bus_id},
    {"gpu_bus_id", Field::bus_id},
    {"name", Field::name},
    {"gpu_name", Field::name},
    {"driver_version", Field::driver},
    {"clocks_event_reasons.active", Field::throttle},
    {"clocks_throttle_reasons.active", Field::throttle},
    {"utilization.gpu", Field::share, kPercent},
    {"utilization.encoder", Field::encoder, kPercent},
    {"utilization.decoder", Field::decoder, kPercent},
    {"power.draw.instant", Field::power_instant},
    {"power.draw.average", Field::power_average},
    {"power.draw", Field::power_average},
    {"enforced.power.limit", Field::power_limit},
    {"power.limit", Field::power_limit},
    {"temperature.gpu", Field::temperature},
    {"clocks.current.sm", Field::clock},
    {"clocks.sm", Field::clock},
    {"clocks.current.graphics", Field::clock},
    {"clocks.gr", Field::clock},
    {"clocks.current.memory", Field::memory_clock},
    {"clocks.mem", Field::memory_clock},
    {"clocks.max.sm", Field::max_clock},
    {"clocks.max.graphics", Field::max_clock},
    {"memory.used", Field::memory_used, kMebibyte},
    {"memory.total", Field::memory_total, kMebibyte},
    {"compute_cap", Field::capability},
    gauge("utilization.memory", kPercent, "memory_busy"),
    gauge("memory.free", kMebibyte, "memory_free_bytes"),
    gauge("temperature.memory", 1, "memory_temperature_c"),
    gauge("fan.speed", kPercent, "fan_speed"),
});

// dmon's "sm" is the same as utilization.gpu, and says nothing of how many SMs worked.
constexpr auto kSmiDmon = std::to_array<GpuColumn>({
    {"date", Field::date},
    {"time", Field::time},
    {"gpu", Field::index},
    {"sm", Field::share, kPercent},
    {"pwr", Field::power_average},
    {"gtemp", Field::temperature},
    {"temp", Field::temperature},
    {"enc", Field::encoder, kPercent},
    {"dec", Field::decoder, kPercent},
    {"pclk", Field::clock},
    {"mclk", Field::memory_clock},
    {"fb", Field::memory_used, kMebibyte},
    gauge("mem", kPercent, "memory_busy"),
    gauge("mtemp", 1, "memory_temperature_c"),
    gauge("rxpci", 1e6, "pcie_rx_bytes_per_s"),
    gauge("txpci", 1e6, "pcie_tx_bytes_per_s"),
});

constexpr auto kDcgm = std::to_array<GpuColumn>({
    {"entity", Field::index},
    {"entityid", Field::index},
    {"gract", Field::share},
    {"gputl", Field::share, kPercent},
    {"smact", Field::share, 1, Share::sm},
    {"smocc", Field::share, 1, Share::occupancy},
    {"tenso", Field::share, 1, Share::tensor},
    {"drama", Field::share, 1, Share::dram},
    {"fp64a", Field::share, 1, Share::fp64},
    {"fp32a", Field::share, 1, Share::fp32},
    {"fp16a", Field::share, 1, Share::fp16},
    {"intac", Field::share, 1, Share::integer},
    {"powinst", Field::power_instant},
    {"power", Field::power_average},
    {"totec", Field::energy_j, 1e-3},
    {"tmptr", Field::temperature},
    {"smclk", Field::clock},
    {"mmclk", Field::memory_clock},
    {"ecutl", Field::encoder, kPercent},
    {"dcutl", Field::decoder, kPercent},
    {"fbusd", Field::memory_used, kMebibyte},
    {"fbttl", Field::memory_total, kMebibyte},
    gauge("mcutl", kPercent, "memory_busy"),
    gauge("mmtmp", 1, "memory_temperature_c"),
    gauge("pcirx", 1, "pcie_rx_bytes_per_s"),
    gauge("pcitx", 1, "pcie_tx_bytes_per_s"),
});

}  // namespace

std::span<const GpuColumn> columns_of(Dialect dialect) {
  if (dialect == Dialect::smi_csv) return kSmiCsv;
  if (dialect == Dialect::smi_dmon) return kSmiDmon;
  return kDcgm;
}

}  // namespace gpuscope
