#pragma once

// Prometheus's text format.

#include <map>
#include <string>

#include "samples/catalogue.h"

namespace gpuscope {

struct Family {
  std::string_view name;
  std::string_view help;
  bool counter = false;
};

/// `labels` with one more, unless its value is empty.
std::string with_label(std::string labels, std::string_view name, std::string_view value);

/// Gathers samples in any order, and gives each family's together.
class Exposition {
 public:
  /// An unknown value gives no sample.
  void add(const Family& family, std::string_view labels, Maybe value, double scale = 1);
  std::string text() const;

 private:
  std::map<std::string_view, std::string> families_;
};

}  // namespace gpuscope
