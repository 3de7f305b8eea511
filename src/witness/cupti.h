#pragma once

#include <cupti.h>

#include "util/error.h"

namespace gpuscope::witness {

/// CUPTI's own entry points, which stay good after the program's calls are redirected.
struct Cupti {
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiEnableDomain) enable_domain;
  decltype(&cuptiEnableCallback) enable_callback;
  decltype(&cuptiGetCallbackName) callback_name;
  decltype(&cuptiGetDeviceId) device_id;
  decltype(&cuptiGetTimestamp) timestamp;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers;
  decltype(&cuptiActivityEnable) enable_activity;
  decltype(&cuptiActivityDisable) disable_activity;
  decltype(&cuptiActivityFlushAll) flush;
  decltype(&cuptiActivityGetNextRecord) next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records;
};

/// Valid once borrow_cupti() has succeeded.
const Cupti& cupti();

/// CUPTI serves one tool in a process. This opens it so that `give_back` runs, on the program's thread,
/// before any call with which the program starts a profiler of its own. Fails where that cannot be promised.
Result<void> borrow_cupti(void (*give_back)());

}  // namespace gpuscope::witness
