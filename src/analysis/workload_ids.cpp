#include "analysis/workload_ids.h"

#include <algorithm>

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kContainerIdSize = 64;

bool made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

/// "docker-ID.scope", "cri-containerd-ID.scope", "crio-ID", "x.slice:cri-containerd:ID", or the bare id.
std::string_view container_in(std::string_view folder) {
  if (folder.ends_with(".scope")) folder = folder.substr(0, folder.rfind('.'));
  const std::string_view id = folder.substr(folder.find_last_of("-:") + 1);
  return id.size() == kContainerIdSize && made_of(id, "0123456789abcdef") ? id : std::string_view();
}

/// "podUID" or "kubepods-burstable-podUID.slice". A static pod's UID has no dashes.
std::string pod_in(std::string_view folder) {
  const size_t at = folder.rfind("pod");
  if (at == std::string_view::npos) return {};
  std::string uid(folder.substr(at + 3, folder.find('.', at) - at - 3));
  std::ranges::replace(uid, '_', '-');
  return (uid.size() == 32 || uid.size() == 36) && made_of(uid, "0123456789abcdef-") ? uid : std::string();
}

}  // namespace

WorkloadIds workload_ids(std::string_view cgroup) {
  WorkloadIds ids;
  for (const std::string_view line : split(cgroup, '\n')) {
    // A cgroup namespace can hide the upper folders, but not Slurm's own steps.
    const bool slurm =
        line.find("slurm") != std::string_view::npos || line.find("/step_") != std::string_view::npos;
    for (const std::string_view folder : split(line, '/')) {
      if (slurm && folder.starts_with("job_") && made_of(folder.substr(4), "0123456789")) {
        ids.slurm_job = folder.substr(4);
      }
      if (const std::string_view id = container_in(folder); !id.empty()) ids.container = id;
      if (std::string uid = pod_in(folder); !uid.empty()) ids.pod = std::move(uid);
    }
  }
  return ids;
}

}  // namespace gpuscope
