#include "views/prometheus.h"

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr bool kCounter = true;
constexpr double kMebibytes = 1.0 / (1 << 20);

struct TotalsFamilies {
  Family energy;
  Family active;
};

constexpr TotalsFamilies kDeviceTotals{
    {"gpuscope_energy_joules_total", "Energy drawn by the board", kCounter},
    {"gpuscope_active_seconds_total", "Activity times seconds, so that its rate is the mean share in use",
     kCounter}};
constexpr TotalsFamilies kProcessTotals{
    {"gpuscope_process_energy_joules_total", "A process's work, and its part of the open context", kCounter},
    {"gpuscope_process_active_seconds_total", "A process's part of the device's active seconds", kCounter}};
constexpr TotalsFamilies kJobTotals{
    {"gpuscope_job_energy_joules_total", "The energy of all processes of a job or container", kCounter},
    {"gpuscope_job_active_seconds_total", "The active seconds of all processes of a job or container",
     kCounter}};

/// Processes are many, so they get the headline figures only.
constexpr std::array kHeadline{Share::busy, Share::sm, Share::tensor, Share::cuda_cores, Share::dram};

void add_totals(Exposition& page, const TotalsFamilies& families, const std::string& labels,
                const Totals& totals, std::span<const Share> shares) {
  page.add(families.energy, labels, totals.joules);
  std::string with_part;
  for (const Share share : shares) {
    with_part.assign(labels).append(",part=\"").append(name_of(share)).append("\"");
    page.add(families.active, with_part, totals.active_s[share]);
  }
}

std::string gpu_label(int device) { return format("gpu=\"{}\"", device); }

std::string with_workload(std::string labels, const WorkloadIds& ids) {
  labels = with_label(std::move(labels), "slurm_job", ids.slurm_job);
  labels = with_label(std::move(labels), "container_id", ids.container);
  return with_label(std::move(labels), "pod_uid", ids.pod);
}

void add_domain(Exposition& page, const DeviceTotals& domain) {
  const Device& device = domain.recent.device;
  const std::string labels = with_label(with_label("", "domain", device.name), "scope", device.scope);
  page.add({"gpuscope_domain_energy_joules_total", "Energy of a rail, meter or CPU package; domains can nest",
            kCounter},
           labels, domain.totals.joules);
}

void add_device(Exposition& page, const DeviceTotals& totals) {
  const DeviceSummary& now = totals.recent;
  const Device& device = now.device;
  const std::string labels = with_label(gpu_label(device.id), "uuid", device.uuid);
  page.add({"gpuscope_device_info", "A GPU's model and driver"},
           with_label(with_label(labels, "model", device.name), "driver", device.driver), 1);
  page.add({"gpuscope_device_up", "Whether the GPU gave readings in the last interval"}, labels,
           totals.answering);
  add_totals(page, kDeviceTotals, labels, totals.totals, every<Share>());
  page.add(
      {"gpuscope_idle_energy_joules_total", "The part of the energy drawn with nothing running", kCounter},
      labels, totals.idle_joules);
  page.add({"gpuscope_measured_seconds_total", "Time covered by power readings; its rate is under 1 in a gap",
            kCounter},
           labels, totals.powered_s);
  constexpr Family kThrottled{"gpuscope_throttled_seconds_total", "Time with clocks held down", kCounter};
  page.add(kThrottled, with_label(labels, "reason", "power"), totals.capped_s);
  page.add(kThrottled, with_label(labels, "reason", "heat"), totals.hot_s);
  page.add({"gpuscope_power_watts", "Mean board power over the last interval"}, labels, now.mean_w);
  page.add({"gpuscope_power_limit_watts", "The board's power limit"}, labels, device.power_limit_w);
  page.add({"gpuscope_memory_used_bytes", "Device memory in use"}, labels, now.peak_memory_bytes);
  page.add({"gpuscope_memory_size_bytes", "Device memory fitted"}, labels, device.memory_bytes);
  page.add({"gpuscope_clock_hertz", "The multiprocessors' clock"}, labels, now.clock_mhz, 1e6);
  page.add({"gpuscope_temperature_celsius", "The GPU's temperature"}, labels, now.temperature_c);
  for (const auto& [figure, reason] : now.unavailable) {
    if (figure != "activity.busy" && figure != "activity.tensor" && figure != "power_w" &&
        figure != "energy_j.idle") {
      continue;
    }
    page.add({"gpuscope_unavailable", "Why a figure is missing"},
             with_label(with_label(labels, "figure", figure), "reason", reason), 1);
  }
}

void add_process(Exposition& page, const ProcessTotals& process) {
  const ProcessFigures& latest = process.latest;
  std::string labels = format("{},pid=\"{}\"", gpu_label(latest.device), latest.identity.pid);
  labels =
      with_label(with_label(std::move(labels), "name", latest.identity.name), "user", latest.identity.user);
  labels = with_workload(std::move(labels), process.workload);
  add_totals(page, kProcessTotals, labels, process.totals, kHeadline);
  if (!process.present) return;
  page.add({"gpuscope_process_memory_bytes", "Device memory that a process holds"}, labels,
           latest.memory_bytes);
  if (!latest.activity[Share::busy]) return;
  page.add({"gpuscope_process_idle_seconds", "How long a process has held a context without working"}, labels,
           latest.idle_s);
}

void add_workload(Exposition& page, int device, const WorkloadIds& ids, const WorkloadTotals& workload) {
  const std::string labels = with_workload(gpu_label(device), ids);
  add_totals(page, kJobTotals, labels, workload.totals, kHeadline);
  page.add({"gpuscope_job_memory_bytes", "Device memory that a job holds"}, labels, workload.memory_bytes);
  page.add({"gpuscope_job_processes", "How many of a job's processes hold a context"}, labels,
           workload.processes);
}

std::string dcgm_labels(const Device& device, const std::string& host) {
  const std::string node = format("nvidia{}", device.minor_number.value_or(device.id));
  std::string labels = gpu_label(device.id);
  // dcgm-exporter has spelt the host's label both ways, and dashboards exist for each.
  for (const auto& [name, value] :
       {std::pair("UUID", &device.uuid), std::pair("pci_bus_id", &device.pci_bus_id),
        std::pair("device", &node), std::pair("modelName", &device.name), std::pair("Hostname", &host),
        std::pair("hostname", &host), std::pair("DCGM_FI_DRIVER_VERSION", &device.driver)}) {
    labels = with_label(std::move(labels), name, *value);
  }
  return labels;
}

void add_dcgm(Exposition& page, const DeviceTotals& totals, const std::string& host) {
  const DeviceSummary& now = totals.recent;
  const std::string labels = dcgm_labels(now.device, host);
  const auto gauge = [&](const char* name) {
    const auto found = now.gauges.find(name);
    return found != now.gauges.end() && totals.answering ? Maybe(found->second.latest) : std::nullopt;
  };
  page.add({"DCGM_FI_DEV_SM_CLOCK", "SM clock, in MHz"}, labels, now.clock_mhz);
  page.add({"DCGM_FI_DEV_MEM_CLOCK", "Memory clock, in MHz"}, labels, now.memory_clock_mhz);
  page.add({"DCGM_FI_DEV_GPU_TEMP", "GPU temperature, in C"}, labels, now.temperature_c);
  page.add({"DCGM_FI_DEV_POWER_USAGE", "Board power, in W"}, labels, now.mean_w);
  page.add({"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "Energy since the exporter started, in mJ", kCounter},
           labels, totals.totals.joules, 1e3);
  page.add({"DCGM_FI_DEV_GPU_UTIL", "Time that some kernel ran, in %"}, labels, now.activity[Share::busy],
           100);
  page.add({"DCGM_FI_DEV_MEM_COPY_UTIL", "Time that memory was read or written, in %"}, labels,
           gauge("memory_copy_share"), 100);
  page.add({"DCGM_FI_DEV_ENC_UTIL", "Encoder use, in %"}, labels, gauge("encoder_share"), 100);
  page.add({"DCGM_FI_DEV_DEC_UTIL", "Decoder use, in %"}, labels, gauge("decoder_share"), 100);
  page.add({"DCGM_FI_DEV_FB_USED", "Memory in use, in MiB"}, labels, now.peak_memory_bytes, kMebibytes);
  page.add({"DCGM_FI_DEV_FB_FREE", "Memory free, in MiB"}, labels, totals.memory_free_bytes, kMebibytes);
  page.add({"DCGM_FI_DEV_FB_RESERVED", "Memory that the driver keeps, in MiB"}, labels,
           gauge("memory_reserved_bytes"), kMebibytes);
  page.add({"DCGM_FI_PROF_PCIE_TX_BYTES", "Bytes sent over PCIe each second"}, labels,
           gauge("pcie_tx_bytes_per_s"));
  page.add({"DCGM_FI_PROF_PCIE_RX_BYTES", "Bytes received over PCIe each second"}, labels,
           gauge("pcie_rx_bytes_per_s"));
  for (const auto& [name, share] : {std::pair("DCGM_FI_PROF_GR_ENGINE_ACTIVE", Share::busy),
                                    std::pair("DCGM_FI_PROF_SM_ACTIVE", Share::sm),
                                    std::pair("DCGM_FI_PROF_SM_OCCUPANCY", Share::occupancy),
                                    std::pair("DCGM_FI_PROF_DRAM_ACTIVE", Share::dram),
                                    std::pair("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", Share::tensor),
                                    std::pair("DCGM_FI_PROF_PIPE_FP64_ACTIVE", Share::fp64),
                                    std::pair("DCGM_FI_PROF_PIPE_FP32_ACTIVE", Share::fp32),
                                    std::pair("DCGM_FI_PROF_PIPE_FP16_ACTIVE", Share::fp16),
                                    std::pair("DCGM_FI_PROF_PIPE_INT_ACTIVE", Share::integer)}) {
    page.add({name, describe(share).meaning}, labels, now.activity[share]);
  }
}

}  // namespace

std::string metrics_page(const RunningTotals& totals, const Session& session, bool dcgm_names) {
  Exposition page;
  page.add({"gpuscope_build_info", "The exporter's version"}, with_label("", "version", session.version), 1);
  for (const auto& [id, device] : totals.devices()) {
    const bool gpu = device.recent.device.kind != DeviceKind::domain;
    gpu ? add_device(page, device) : add_domain(page, device);
    if (gpu && dcgm_names) add_dcgm(page, device, session.host);
  }
  for (const auto& [key, process] : totals.processes()) add_process(page, process);
  for (const auto& [key, workload] : totals.workloads()) add_workload(page, key.first, key.second, workload);
  for (const auto& [kind, count] : totals.losses()) {
    page.add({"gpuscope_data_loss_total", "Readings that were dropped or missed", kCounter},
             with_label("", "kind", kind), count);
  }
  return page.text();
}

}  // namespace gpuscope
