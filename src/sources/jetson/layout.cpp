#include "sources/jetson/layout.h"

#include "sources/jetson/boards.h"
#include "sources/jetson/readings.h"
#include "sources/sysfs.h"
#include "util/text.h"

namespace gpuscope {
namespace {

std::string first_readable(const std::vector<std::string>& paths) {
  const auto found = std::ranges::find_if(
      paths, [](const std::string& path) { return path_exists(path) && !is_forbidden(path); });
  return found != paths.end() ? *found : "";
}

// /proc/device-tree is an absolute link, which would lead out of another root.
std::string device_tree(const std::string& root, std::string_view property) {
  return read_word(first_readable({format("{}/sys/firmware/devicetree/base/{}", root, property),
                                   format("{}/proc/device-tree/{}", root, property)}));
}

const Board* find_board(std::string_view compatible) {
  const auto found = std::ranges::find_if(boards(), [&](const Board& board) {
    return compatible.find(board.soc) != std::string_view::npos &&
           compatible.find(board.module) != std::string_view::npos;
  });
  return found != boards().end() ? &*found : nullptr;
}

// Other devfreq entries are video engines and the memory controller.
std::string find_gpu_devfreq(const std::string& root) {
  constexpr std::array<std::string_view, 7> kNames{"gpu",   "gp10b",   "gv11b",    "ga10b",
                                                   "gb10b", "gk20a.0", "gpu-gpc-0"};
  for (const std::string& folder : entries_of(root + "/sys/class/devfreq")) {
    const std::string node = read_word(folder + "/device/of_node/name");
    for (const std::string_view name : kNames) {
      if (node == name || folder.ends_with(format(".{}", name)) || folder.ends_with(format("/{}", name)))
        return folder;
    }
  }
  return first_readable({root + "/sys/devices/platform/host1x/gk20a.0/devfreq/gk20a.0",
                         root + "/sys/devices/gpu.0/devfreq/57000000.gpu"});
}

}  // namespace

std::optional<Layout> find_layout(const std::string& root) {
  Layout at{root, root + "/sys/kernel/debug", find_board(device_tree(root, "compatible")),
            device_tree(root, "model")};
  const std::string devices = root + "/sys/devices";
  at.gpu_devfreq = find_gpu_devfreq(root);
  at.gpu_load =
      first_readable({at.gpu_devfreq.empty() ? "" : at.gpu_devfreq + "/device/load", devices + "/gpu.0/load",
                      devices + "/platform/gpu.0/load", devices + "/platform/bus@0/17000000.gpu/load",
                      devices + "/platform/host1x/gk20a.0/load"});
  // Containers hide the device tree, but no other machine has these.
  if (at.board == nullptr && at.gpu_load.empty() && !at.gpu_devfreq.ends_with("gpu-gpc-0"))
    return std::nullopt;

  // TK1's override.gbus is a request; gbus is the clock that runs.
  at.gpu_clock = first_readable(
      {at.gpu_devfreq.empty() ? "" : at.gpu_devfreq + "/cur_freq", at.debug + "/clock/gbus/rate"});
  at.emc_clock = first_readable({root + "/sys/class/devfreq/bwmgr/cur_freq",
                                 at.debug + "/bpmp/debug/clk/emc/rate", at.debug + "/clock/emc/rate",
                                 at.debug + "/clk/emc/clk_rate", at.debug + "/clk/override.emc/clk_rate"});
  at.emc_activity = first_readable(
      {at.debug + "/bpmp/debug/actmon/mc_all_avg_activity", at.debug + "/cactmon/mc_all",
       root + "/sys/kernel/actmon_avg_activity/mc_all", at.debug + "/tegra_actmon/emc/avg_activity"});
  at.nvmap_clients = first_readable({at.debug + "/nvmap/iovmm/clients"});
  for (const std::string& zone : entries_of(root + "/sys/class/thermal", "thermal_zone")) {
    if (std::string gauge = zone_gauge(read_word(zone + "/type")); !gauge.empty())
      at.zones.emplace_back(std::move(gauge), zone + "/temp");
  }
  return at;
}

}  // namespace gpuscope
