#pragma once

// Every Jetson, and what its power rails cover.

#include <span>
#include <string_view>

namespace gpuscope {

struct Board {
  std::string_view name;
  std::string_view soc;     ///< In the device tree's `compatible` list.
  std::string_view module;  ///< Likewise; empty stands for any other module with this SoC.
  double compute_capability = 0;
  std::string_view total;  ///< The rails that add up to its power with no overlap; empty with no sensor.
  std::string_view scope = "module";
};

/// In the order to try them, both by module and by rails.
std::span<const Board> boards();

struct RailMeaning {
  std::string_view name;
  std::string_view scope;
  std::string_view includes;  ///< Rails that are inside it, on boards that have them.
};

/// Null for a rail that is not known.
const RailMeaning* meaning_of_rail(std::string_view name);

}  // namespace gpuscope
