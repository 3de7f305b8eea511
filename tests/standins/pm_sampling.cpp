// A stand-in for the half of libcupti that needs a GPU. Its samples follow the stand-in machine's loads, and
// it keeps the rules that real cards have shown. It is linked to the real libcupti, whose host API still
// decides which counters exist and what fits one pass. Settings:
//   chip           GH100 by default
//   counter_fault  privileges, busy, overflow (once), or undecodable (tensor beside FMA)

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <utility>

#include "standins/nvml_machine.h"

using gpuscope::Nanos;
using standin::Machine;

namespace {

std::string chip() { return Machine::current().setting("chip", "GH100"); }
std::string fault() { return Machine::current().setting("counter_fault"); }

/// Tells the stand-in NVML, whose power rises while counters are on.
void announce(size_t gpu, const char* state) {
  std::ofstream(std::string(getenv("STANDIN_MACHINE")) + "/timeline", std::ios::app)
      << gpuscope::now() << ' ' << gpu << " 0 0 " << state << '\n';
}

double percent(const standin::Reading& reading, std::string_view metric) {
  using namespace gpuscope::nvml;
  const std::map<std::string_view, GpmId> parts{{"gr__cycles", kGpmGraphics}, {"sm__cycles", kGpmSm},
                                                {"pipe_tensor", kGpmTensor},  {"pipe_shared", kGpmTensor},
                                                {"pipe_fma", kGpmFp32},       {"pipe_alu", kGpmInteger},
                                                {"pipe_fp64", kGpmFp64},      {"_throughput", kGpmDram}};
  for (const auto& [part, id] : parts) {
    if (metric.find(part) != std::string_view::npos) return reading.gpm.at(id) / (id == kGpmDram ? 2 : 1);
  }
  return 0;
}

/// What a counter data image holds here.
struct Image {
  CUpti_PmSampling_Object* object = nullptr;
  size_t first = 0;
  size_t count = 0;
};

std::set<size_t> g_enabled;
bool g_has_overflowed = false;

}  // namespace

struct CUpti_PmSampling_Object {
  size_t device = 0;
  std::string metrics;
  size_t room = 0;
  Nanos period = 0;
  Nanos started = 0;
  size_t decoded = 0;
  bool overflowed = false;
  Nanos wall_offset = gpuscope::wall_offset();
};

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*params*/) { return CUPTI_SUCCESS; }

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* params) {
  static const std::string name = chip();
  params->pChipName = name.c_str();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterAvailability(
    CUpti_PmSampling_GetCounterAvailability_Params* /*params*/) {
  return fault() == "privileges" ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params* params) {
  if (fault() == "busy") return CUPTI_ERROR_HARDWARE_BUSY;
  const char* const visible = getenv("CUDA_VISIBLE_DEVICES");
  const size_t gpu = visible != nullptr ? std::stoul(visible) : params->deviceIndex;
  if (!g_enabled.insert(gpu).second) return CUPTI_ERROR_INVALID_OPERATION;
  params->pPmSamplingObject = new CUpti_PmSampling_Object{gpu};
  announce(gpu, "counters_on");
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params* params) {
  g_enabled.erase(params->pPmSamplingObject->device);
  announce(params->pPmSamplingObject->device, "counters_off");
  delete params->pPmSamplingObject;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* params) {
  const bool timed = params->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL;
  if (timed && (chip().starts_with("TU") || chip() == "GA100")) return CUPTI_ERROR_NOT_SUPPORTED;
  params->pPmSamplingObject->period = static_cast<Nanos>(params->samplingInterval);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* params) {
  for (size_t i = 0; i < params->numMetrics; ++i)
    params->pPmSamplingObject->metrics += params->pMetricNames[i];
  params->pPmSamplingObject->room = params->maxSamples;
  params->counterDataSize = sizeof(Image);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params* params) {
  new (params->pCounterData) Image{params->pPmSamplingObject};
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params* params) {
  params->pPmSamplingObject->started = gpuscope::now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params* /*params*/) { return CUPTI_SUCCESS; }

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* params) {
  CUpti_PmSampling_Object& object = *params->pPmSamplingObject;
  const auto has = [&](const char* part) { return object.metrics.find(part) != std::string::npos; };
  if (fault() == "undecodable" && has("pipe_tensor") && has("pipe_fma")) return CUPTI_ERROR_UNKNOWN;
  if (fault() == "overflow" && object.decoded * object.period > 300 * gpuscope::kMillisecond &&
      !g_has_overflowed) {
    object.overflowed = g_has_overflowed = true;
  }
  params->overflow = object.overflowed ? 1 : 0;
  if (object.overflowed) return CUPTI_ERROR_OUT_OF_MEMORY;
  Image& image = *reinterpret_cast<Image*>(params->pCounterDataImage);
  const size_t due = (gpuscope::now() - object.started) / object.period;
  if (image.count == 0) image.first = object.decoded;
  image.count = std::min(object.room, due - image.first);
  object.decoded = image.first + image.count;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* params) {
  params->numCompletedSamples = reinterpret_cast<const Image*>(params->pCounterDataImage)->count;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* params) {
  const Image& image = *reinterpret_cast<const Image*>(params->pCounterDataImage);
  const size_t sample = image.first + params->sampleIndex;
  params->startTimestamp = image.object->wall_offset + image.object->started + sample * image.object->period;
  params->endTimestamp = params->startTimestamp + image.object->period;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* params) {
  const Image& image = *reinterpret_cast<const Image*>(params->pCounterDataImage);
  const size_t sample = image.first + params->rangeIndex;
  const Nanos period = image.object->period;
  const standin::Reading reading = Machine::current().at(
      static_cast<int>(image.object->device), image.object->started + sample * period + period / 2);
  for (size_t i = 0; i < params->numMetrics; ++i) {
    const std::string_view metric = params->ppMetricNames[i];
    // An image's first sample began before the image did, and holds anything.
    const double share = params->rangeIndex == 0 ? 100 : percent(reading, metric);
    params->pMetricValues[i] =
        metric.ends_with(".peak_sustained_elapsed") ? reading.clock_mhz * 1e-3 * period : share;
  }
  return CUPTI_SUCCESS;
}
