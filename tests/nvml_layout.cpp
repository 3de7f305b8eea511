// Compiles only if gpuscope's own declarations of NVML agree with NVIDIA's header.

#include <nvml.h>

#include <cstddef>

#include "samples/samples.h"
#include "sources/nvml/nvml_api.h"

namespace gpuscope::nvml {

#define SAME_SIZE(ours, theirs) static_assert(sizeof(ours) == sizeof(theirs))
#define SAME_FIELD(ours, field, theirs, their_field)                      \
  static_assert(offsetof(ours, field) == offsetof(theirs, their_field) && \
                sizeof(ours::field) == sizeof(theirs::their_field))

SAME_SIZE(Utilization, nvmlUtilization_t);
SAME_FIELD(Utilization, memory, nvmlUtilization_t, memory);
SAME_SIZE(Memory, nvmlMemory_t);
SAME_FIELD(Memory, used, nvmlMemory_t, used);
SAME_SIZE(MemoryV2, nvmlMemory_v2_t);
SAME_FIELD(MemoryV2, total, nvmlMemory_v2_t, total);
SAME_FIELD(MemoryV2, used, nvmlMemory_v2_t, used);
static_assert(MemoryV2{}.version == nvmlMemory_v2);
SAME_SIZE(PciInfo, nvmlPciInfo_t);
SAME_FIELD(PciInfo, bus_id, nvmlPciInfo_t, busId);
SAME_SIZE(ProcessHead, nvmlProcessInfo_v1_t);
SAME_FIELD(ProcessHead, memory, nvmlProcessInfo_t, usedGpuMemory);
static_assert(sizeof(nvmlProcessInfo_t) == 24);
SAME_SIZE(ProcessUse, nvmlProcessUtilizationSample_t);
SAME_FIELD(ProcessUse, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_SIZE(Sample, nvmlSample_t);
SAME_FIELD(Sample, value, nvmlSample_t, sampleValue);
SAME_SIZE(FieldValue, nvmlFieldValue_t);
SAME_FIELD(FieldValue, scope, nvmlFieldValue_t, scopeId);
SAME_FIELD(FieldValue, status, nvmlFieldValue_t, nvmlReturn);
SAME_FIELD(FieldValue, value, nvmlFieldValue_t, value);
SAME_SIZE(GpmSupport, nvmlGpmSupport_t);
static_assert(GpmSupport{}.version == NVML_GPM_SUPPORT_VERSION);
SAME_SIZE(GpmMetric, nvmlGpmMetric_t);
SAME_FIELD(GpmMetric, status, nvmlGpmMetric_t, nvmlReturn);
SAME_FIELD(GpmMetric, value, nvmlGpmMetric_t, value);
static_assert(offsetof(GpmMetrics, second) == offsetof(nvmlGpmMetricsGet_t, sample2));
static_assert(offsetof(GpmMetrics, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));
static_assert(sizeof(GpmMetrics) >= sizeof(nvmlGpmMetricsGet_t));
static_assert(GpmMetrics{}.version == NVML_GPM_METRICS_GET_VERSION);

constexpr std::pair<int64_t, int64_t> kConstants[] = {
    {kNotSupported, NVML_ERROR_NOT_SUPPORTED},
    {kNoPermission, NVML_ERROR_NO_PERMISSION},
    {kNotFound, NVML_ERROR_NOT_FOUND},
    {kInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE},
    {kDriverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED},
    {kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND},
    {kGpuLost, NVML_ERROR_GPU_IS_LOST},
    {kResetRequired, NVML_ERROR_RESET_REQUIRED},
    {kBlockedBySystem, NVML_ERROR_OPERATING_SYSTEM},
    {kVersionMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH},
    {kGpuNotFound, NVML_ERROR_GPU_NOT_FOUND},
    {kSmClock, NVML_CLOCK_SM},
    {kMemoryClock, NVML_CLOCK_MEM},
    {kBoardPowerSamples, NVML_TOTAL_POWER_SAMPLES},
    {kModulePowerSamples, NVML_MODULE_POWER_SAMPLES},
    {kInstantPowerField, NVML_FI_DEV_POWER_INSTANT},
    {kGpuScope, NVML_POWER_SCOPE_GPU},
    {kModuleScope, NVML_POWER_SCOPE_MODULE},
    {kGpmGraphics, NVML_GPM_METRIC_GRAPHICS_UTIL},
    {kGpmSm, NVML_GPM_METRIC_SM_UTIL},
    {kGpmOccupancy, NVML_GPM_METRIC_SM_OCCUPANCY},
    {kGpmInteger, NVML_GPM_METRIC_INTEGER_UTIL},
    {kGpmTensor, NVML_GPM_METRIC_ANY_TENSOR_UTIL},
    {kGpmDram, NVML_GPM_METRIC_DRAM_BW_UTIL},
    {kGpmFp64, NVML_GPM_METRIC_FP64_UTIL},
    {kGpmFp32, NVML_GPM_METRIC_FP32_UTIL},
    {kGpmFp16, NVML_GPM_METRIC_FP16_UTIL},
    {kGpmPcieSent, NVML_GPM_METRIC_PCIE_TX_PER_SEC},
    {kGpmPcieReceived, NVML_GPM_METRIC_PCIE_RX_PER_SEC},
    {throttle::kPowerCap, nvmlClocksEventReasonSwPowerCap},
    {throttle::kHardwareSlowdown, nvmlClocksThrottleReasonHwSlowdown},
    {throttle::kHeat, nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown},
    {throttle::kPowerBrake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown},
};
static_assert(std::ranges::all_of(kConstants, [](const auto& pair) { return pair.first == pair.second; }));

}  // namespace gpuscope::nvml
