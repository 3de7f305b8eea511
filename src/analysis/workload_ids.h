#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace gpuscope {

/// What a scheduler or container runtime calls a process's group. Each is empty if there is none.
struct WorkloadIds {
  std::string slurm_job;
  std::string container;
  std::string pod;

  auto operator<=>(const WorkloadIds&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// From the text of /proc/PID/cgroup, version 1 or 2, with the systemd or the cgroupfs driver.
WorkloadIds workload_ids(std::string_view cgroup);

}  // namespace gpuscope
