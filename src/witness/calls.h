#pragma once

#include "witness/cupti.h"

namespace gpuscope::witness {

/// Hears of the program's CUDA calls: first all of them, for the verdict, and later at most those that
/// give the GPU work, for their ranges. Its methods must not be called at the same time.
class CallWatcher {
 public:
  /// `on_first_kernel` runs inside a CUPTI callback, so it must not wait for a lock or call CUPTI.
  CUptiResult subscribe(void (*on_first_kernel)());
  void stop_watching_all();
  void follow_launches();
  void unsubscribe();

  bool subscribed() const { return subscriber_ != nullptr; }

 private:
  CUpti_SubscriberHandle subscriber_ = nullptr;
  bool watching_all_ = false;
  bool following_launches_ = false;
};

}  // namespace gpuscope::witness
