#include "helper/pm_session.h"

namespace gpuscope {
namespace {

// Samples are added to an image until the next drain might not fit, since clearing it is dear and cuts the
// sample in progress.
constexpr Nanos kImageSpan = 6 * kDrainPeriod;
constexpr Nanos kImageMargin = 2 * kDrainPeriod;
constexpr size_t kSpareSamples = 128;
// An overflow of the hardware's buffer ends the session. A busy H100 can fill 170 MB a second.
constexpr size_t kBufferBytes = 256 << 20;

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
      room_(kImageSpan / period + kSpareSamples),
      margin_(kImageMargin / period + 2),
      object_(CUPTI_CALL(cuptiPmSamplingEnable, CUpti_PmSampling_Enable_Params, .deviceIndex = ordinal)
                  .pPmSamplingObject) {
  configure(chip, period);
  image_.resize(CUPTI_CALL(cuptiPmSamplingGetCounterDataSize, CUpti_PmSampling_GetCounterDataSize_Params,
                           .pPmSamplingObject = object_.get(), .pMetricNames = set.metrics().data(),
                           .numMetrics = set.metrics().size(), .maxSamples = static_cast<uint32_t>(room_))
                    .counterDataSize);
  clear_image();
  CUPTI_CALL(cuptiPmSamplingStart, CUpti_PmSampling_Start_Params, .pPmSamplingObject = object_.get());
}

void PmSession::configure(const std::string& chip, Nanos period) {
  const bool timed = has_time_trigger(chip);
  auto params = CUPTI_PARAMS(
      CUpti_PmSampling_SetConfig_Params, .pPmSamplingObject = object_.get(),
      .configSize = set_.config().size(), .pConfig = set_.config().data(), .hardwareBufferSize = kBufferBytes,
      .samplingInterval = static_cast<uint64_t>(period * (timed ? 1 : kSystemCyclesPerNs)),
      .triggerMode = timed ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL
                           : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL);
  if (cupti_version() < kCupti12_8) {
    params.structSize = CUPTI_PROFILER_STRUCT_SIZE(CUpti_PmSampling_SetConfig_Params, triggerMode);
  }
  call_cupti("cuptiPmSamplingSetConfig", params);
}

void PmSession::clear_image() {
  read_ = 0;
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
  for (; read_ < count; ++read_) {
    const auto info =
        CUPTI_CALL(cuptiPmSamplingCounterDataGetSampleInfo, CUpti_PmSampling_CounterData_GetSampleInfo_Params,
                   .pPmSamplingObject = object_.get(), .pCounterDataImage = image_.data(),
                   .counterDataImageSize = image_.size(), .sampleIndex = read_);
    // Slots that were only partly filled have stamps of zero, or of any value.
    if (info.startTimestamp >= info.endTimestamp || info.endTimestamp >= static_cast<uint64_t>(kNever))
      continue;
    const auto start = static_cast<Nanos>(info.startTimestamp);
    const auto end = static_cast<Nanos>(info.endTimestamp);
    samples.push_back({start, end, read_ == 0 ? Activity() : set_.evaluate(image_, read_, end - start)});
  }
  if (read_ + margin_ > room_) clear_image();
  return samples;
}

}  // namespace gpuscope
