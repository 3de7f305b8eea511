#pragma once

// The facts about a Jetson that do not change while it is watched.

#include "sources/jetson/layout.h"
#include "sources/jetson/rail_sensors.h"

namespace gpuscope {

/// CPU and GPU share one memory.
struct SystemMemory {
  Maybe total_bytes;
  Maybe used_bytes;
};

SystemMemory read_memory(const std::string& root);

/// Fills in `gpu`, keeping what NVML knew of its identity.
void describe_jetson(const Layout& layout, Device& gpu, Batch& facts);

/// Adds a Note for each figure that this board, or this user, cannot have.
void explain_gaps(const Layout& layout, const RailSensors& sensors, bool has_nvml, const Device& gpu,
                  Batch& facts);

}  // namespace gpuscope
