#pragma once

#include "samples/batch.h"

namespace gpuscope {

/// Gives the Evidence about the machine under `root`: its NVIDIA cards, and the state of their kernel driver.
void examine_machine(const std::string& root, Batch& batch);

/// Gives the Evidence that depends on where a process stands: the device nodes under its `root`, and whether
/// that is a container. `pid` is 0 for gpuscope's own place. No node is opened, since that can wake a GPU.
void examine_surroundings(const std::string& root, int pid, Batch& batch);

/// Adds Evidence for a NAME=VALUE entry, if it is one of the few that steer GPU use.
void note_variable(std::string_view entry, int pid, Batch& batch);
/// The same for every entry of gpuscope's own environment.
void note_own_environment(Batch& batch);

}  // namespace gpuscope
