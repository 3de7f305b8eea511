#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "samples/trace.h"

namespace gpuscope {

/// The names of operations and ranges, by id.
class WorkNames {
 public:
  void add(const Name& name) { names_[name.id] = name; }

  std::string text(int64_t id) const;
  /// A range and those that enclose it, innermost first.
  std::vector<int64_t> chain(int64_t range) const;
  /// "epoch/step/forward"
  std::string path(int64_t range) const;

 private:
  std::unordered_map<int64_t, Name> names_;
};

/// Host time in the instances of one range.
struct RangeTime {
  int64_t count = 0;
  double seconds = 0;
};

/// By pid and name.
using RangeTimes = std::map<std::pair<int, int64_t>, RangeTime>;

}  // namespace gpuscope
