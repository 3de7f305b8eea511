#pragma once

#include "samples/batch.h"

namespace gpuscope {

/// After a board's rails and the CPU's packages.
constexpr int kMeterDomain = kFirstDomain + 900;

/// What someone read off a bench supply.
struct ReadByEye {
  Maybe idle_w;
  Maybe load_w;
};

/// Adds a meter's domain to `facts`. An integrated GPU there with no sensor of its own takes its power
/// from the meter too, and so does an idle level that the user gave. Returns the devices that it feeds.
std::vector<int> add_meter(const ReadByEye& by_eye, Batch& facts);

/// Adds an idle level that the user gave. It outranks any that is seen or stored.
void add_given_idle(int device, double watts, Batch& facts);

}  // namespace gpuscope
