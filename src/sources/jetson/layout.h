#pragma once

#include <string>
#include <vector>

#include "samples/catalogue.h"

namespace gpuscope {

struct Board;

/// Where one Jetson keeps its readings. A path is empty if the board has no such file, or hides it.
struct Layout {
  std::string root;
  std::string debug;             ///< debugfs, which only root can enter.
  const Board* board = nullptr;  ///< Null if the device tree is hidden or names a newer board.
  std::string model;
  std::string gpu_load;
  std::string gpu_devfreq;
  std::string gpu_clock;
  std::string emc_clock;
  std::string emc_activity;
  std::string nvmap_clients;
  std::vector<std::pair<std::string, std::string>> zones;  ///< Gauge names and files.
};

/// Empty if `root` is no Jetson's.
std::optional<Layout> find_layout(const std::string& root);

}  // namespace gpuscope
