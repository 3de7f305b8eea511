#pragma once

#include "sources/jetson/rails.h"

namespace gpuscope {

/// Where a rail's power is read: one file, or the product of two.
struct RailFiles {
  std::string value;
  std::string factor;
  double scale = 1;

  Maybe watts() const;
};

struct RailSensors {
  std::vector<Rail> rails;
  std::vector<RailFiles> files;  ///< One for each rail.
  std::string forbidden;         ///< A monitor's file that this user may not read.
  std::string averaging;         ///< How the first monitor that tells is set up.
};

/// Finds the INA power monitors by their labels: bus and hwmon numbers differ between boards and releases.
RailSensors find_rail_sensors(const std::string& root);

}  // namespace gpuscope
