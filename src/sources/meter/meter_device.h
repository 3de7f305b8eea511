#pragma once

#include "samples/batch.h"

namespace gpuscope {

/// After a board's rails and the CPU's packages.
constexpr int kMeterDomain = kFirstDomain + 900;

/// What someone read off a bench supply.
struct ReadByEye {
  Maybe idle_w;
  Maybe load_w;

  /// Throws UsageError if they make no sense together, or beside a real meter.
  void check(bool has_meter) const;
};

/// Adds a meter's domain to `facts`, with the idle level if the user gave one. An integrated GPU there with
/// no sensor of its own takes its power from the meter too. Returns the devices that the meter feeds.
std::vector<int> add_meter(const ReadByEye& by_eye, Batch& facts);

/// Takes an idle level that the user gave as that of each GPU and meter in `facts`.
void add_given_idle(Maybe watts, Batch& facts);

}  // namespace gpuscope
