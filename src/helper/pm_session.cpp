#include "helper/pm_session.h"

#include <algorithm>

namespace gpuscope {
namespace {

// Samples beyond the image's room are lost, but clearing it costs time in proportion to its size.
constexpr Nanos kImageSpan = 4 * kDrainPeriod;
// An overflow of the hardware's buffer ends the session. A sample of an H100 takes under 16 KiB.
constexpr Nanos kBufferSpan = 2 * kSecond;
constexpr size_t kSampleBytes = 16 << 10;
constexpr size_t kMebibyte = 1 << 20;

// The system clock varies with load. This is about its rate on a busy card.
constexpr double kSystemCyclesPerNs = 1.3;
// CUPTI 12.8 lengthened the parameters of cuptiPmSamplingSetConfig, and older ones refuse that size.
constexpr uint32_t kCupti12_8 = 26;

bool has_time_trigger(const std::string& chip) { return !chip.starts_with("TU") && chip != "GA100"; }

}  // namespace

void PmSession::Disabler::operator()(CUpti_PmSampling_Object* object) const {
  CUPTI_TRY(cuptiPmSamplingStop, CUpti_PmSampling_Stop_Params, .pPmSamplingObject = object);
  CUPTI_TRY(cuptiPmSamplingDisable, CUpti_PmSampling_Disable_Params, .pPmSamplingObject = object);
}

PmSession::PmSession(size_t ordinal, const std::string& chip, CounterSet& set, Nanos period)
    : set_(set),
      object_(CUPTI_CALL(cuptiPmSamplingEnable, CUpti_PmSampling_Enable_Params, .deviceIndex = ordinal)
                  .pPmSamplingObject) {
  configure(chip, period);
  image_.resize(CUPTI_CALL(cuptiPmSamplingGetCounterDataSize, CUpti_PmSampling_GetCounterDataSize_Params,
                           .pPmSamplingObject = object_.get(), .pMetricNames = set.metrics().data(),
                           .numMetrics = set.metrics().size(),
                           .maxSamples = static_cast<uint32_t>(kImageSpan / period + 32))
                    .counterDataSize);
  clear_image();
  CUPTI_CALL(cuptiPmSamplingStart, CUpti_PmSampling_Start_Params, .pPmSamplingObject = object_.get());
}

void PmSession::configure(const std::string& chip, Nanos period) {
  const bool timed = has_time_trigger(chip);
  const size_t mebibytes = std::clamp<size_t>(kBufferSpan / period * kSampleBytes / kMebibyte + 1, 16, 256);
  auto params =
      CUPTI_PARAMS(CUpti_PmSampling_SetConfig_Params, .pPmSamplingObject = object_.get(),
                   .configSize = set_.config().size(), .pConfig = set_.config().data(),
                   .hardwareBufferSize = mebibytes * kMebibyte,
                   .samplingInterval = static_cast<uint64_t>(period * (timed ? 1 : kSystemCyclesPerNs)),
                   .triggerMode = timed ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL
                                        : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL);
  if (cupti_version() < kCupti12_8) {
    params.structSize = CUPTI_PROFILER_STRUCT_SIZE(CUpti_PmSampling_SetConfig_Params, triggerMode);
  }
  call_cupti("cuptiPmSamplingSetConfig", params);
}

void PmSession::clear_image() {
  CUPTI_CALL(cuptiPmSamplingCounterDataImageInitialize, CUpti_PmSampling_CounterDataImage_Initialize_Params,
             .pPmSamplingObject = object_.get(), .counterDataSize = image_.size(),
             .pCounterData = image_.data());
}

std::vector<PmSample> PmSession::drain() {
  if (CUPTI_CALL(cuptiPmSamplingDecodeData, CUpti_PmSampling_DecodeData_Params,
                 .pPmSamplingObject = object_.get(), .pCounterDataImage = image_.data(),
                 .counterDataImageSize = image_.size())
          .overflow != 0) {
    throw CuptiError("cuptiPmSamplingDecodeData", CUPTI_ERROR_OUT_OF_MEMORY);
  }
  const size_t count =
      CUPTI_CALL(cuptiPmSamplingGetCounterDataInfo, CUpti_PmSampling_GetCounterDataInfo_Params,
                 .pCounterDataImage = image_.data(), .counterDataImageSize = image_.size())
          .numCompletedSamples;
  std::vector<PmSample> samples;
  for (size_t index = 0; index < count; ++index) {
    const auto info =
        CUPTI_CALL(cuptiPmSamplingCounterDataGetSampleInfo, CUpti_PmSampling_CounterData_GetSampleInfo_Params,
                   .pPmSamplingObject = object_.get(), .pCounterDataImage = image_.data(),
                   .counterDataImageSize = image_.size(), .sampleIndex = index);
    // Slots that were only partly filled have stamps of zero, or of any value.
    if (info.startTimestamp >= info.endTimestamp || info.endTimestamp >= static_cast<uint64_t>(kNever))
      continue;
    const auto start = static_cast<Nanos>(info.startTimestamp);
    const auto end = static_cast<Nanos>(info.endTimestamp);
    samples.push_back({start, end, set_.evaluate(image_, index, end - start)});
  }
  clear_image();
  return samples;
}

}  // namespace gpuscope
