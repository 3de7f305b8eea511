#pragma once

#include "helper/counter_sets.h"

namespace gpuscope {

/// A sample, with CUPTI's stamps: nanoseconds on the wall clock.
struct PmSample {
  Nanos start = 0;
  Nanos end = 0;
  Activity shares;
};

/// How often PmSession::drain() is due. The buffers hold several times as much.
constexpr Nanos kDrainPeriod = 125 * kMillisecond;

/// Sampling of one set on one device, from enable to disable. Only a new session can change the set, or
/// go on after an overflow. Failures throw CuptiError.
class PmSession {
 public:
  PmSession(size_t ordinal, const std::string& chip, CounterSet& set, Nanos period);

  /// The samples completed since the last call. One that was cut has no shares.
  std::vector<PmSample> drain();

 private:
  struct Disabler {
    void operator()(CUpti_PmSampling_Object* object) const;
  };

  void configure(const std::string& chip, Nanos period);
  void clear_image();

  CounterSet& set_;
  size_t room_;  // In samples, as are the next two.
  size_t margin_;
  size_t read_ = 0;
  std::vector<uint8_t> image_;
  std::unique_ptr<CUpti_PmSampling_Object, Disabler> object_;
};

}  // namespace gpuscope
