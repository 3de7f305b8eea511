#pragma once

#include "witness/cupti.h"

namespace gpuscope::witness {

/// Hears of the program's CUDA calls: first all of them, for the verdict, and later at most those that
/// give the GPU work, for their ranges. Its methods must not be called at the same time.
///
/// If CUPTI sees a call begin and not end, it gives all later calls on that thread the same correlation id,
/// which ruins our ranges and the program's own profiles. So callbacks are only turned off between calls.
class CallWatcher {
 public:
  /// Once a kernel has been seen, `step_aside` is called whenever no thread is left in a CUDA call, until it
  /// gives true. It runs inside a CUPTI callback, so it must not wait for a lock.
  CUptiResult subscribe(bool (*step_aside)());
  void stop_watching_all();
  void follow_launches();
  void unsubscribe();
  /// Waits a moment for other threads to leave their CUDA calls.
  static void await_quiet();

  bool subscribed() const { return subscriber_ != nullptr; }

 private:
  CUpti_SubscriberHandle subscriber_ = nullptr;
  bool watching_all_ = false;
  bool following_launches_ = false;
};

}  // namespace gpuscope::witness
