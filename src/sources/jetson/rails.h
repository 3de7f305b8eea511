#pragma once

#include "samples/batch.h"

namespace gpuscope {

struct Rail {
  std::string name;
  Maybe step_w;
  Maybe averaging_s;
};

/// False for the labels of a monitor's unused and summed channels.
bool is_rail(std::string_view label);
/// Adds a rail to a list, unless it is there already or is no rail. Returns whether it did.
bool add_rail(const Rail& rail, std::vector<Rail>& rails);

/// A board's rails as power domains, and their total as its GPU's power. Rails overlap, so only a known set
/// of them has a total.
class Rails {
 public:
  Rails() = default;
  /// Adds the domains to `facts`, and describes the total in `gpu`, whose scope stays empty if there is none.
  Rails(const std::vector<Rail>& rails, Device& gpu, Batch& facts);

  /// False for a rail that it does not have.
  bool set(std::string_view name, double watts);
  /// Adds the values that were set since the last call.
  void add_readings(Nanos time, Batch& batch);

 private:
  std::vector<size_t> among(std::string_view names) const;

  int gpu_ = 0;
  std::vector<std::string> names_;
  std::vector<Maybe> watts_;
  std::vector<size_t> total_;
};

}  // namespace gpuscope
