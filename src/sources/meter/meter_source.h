#pragma once

#include "sources/logs/log_options.h"
#include "sources/meter/meter_device.h"
#include "sources/source.h"

namespace gpuscope {

class MeterLink;

struct MeterOptions {
  std::shared_ptr<MeterLink> link;
  LogOptions format;
  ReadByEye by_eye;
};

/// A source for a live meter or for watts read by eye; null if neither was given. `facts` already has the
/// GPUs, and gets an idle level that the user gave.
std::unique_ptr<Source> open_meter(const MeterOptions& options, Batch& facts);

}  // namespace gpuscope
