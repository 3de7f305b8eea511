#include "sources/jetson/describe.h"

#include "sources/jetson/boards.h"
#include "sources/jetson/clocks.h"
#include "sources/jetson/readings.h"
#include "sources/sysfs.h"
#include "util/text.h"

namespace gpuscope {
namespace {

std::string_view between(std::string_view text, std::string_view before, std::string_view stops) {
  const size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return trim(text.substr(0, text.find_first_of(stops)));
}

// "# R36 (release), REVISION: 4.3, ..."
std::string release(const std::string& root) {
  const std::string text = read_word(root + "/etc/nv_tegra_release");
  const std::string_view major = between(text, "# R", " ");
  return major.empty() ? "" : format("L4T R{}.{}", major, between(text, "REVISION:", ",\n"));
}

std::string why_no_power(const Layout& layout, const RailSensors& sensors) {
  if (!sensors.forbidden.empty())
    return format("the power sensors need root, or a udev rule that lets you read {}", sensors.forbidden);
  return format("{}; give --meter, or --idle-watts and --load-watts from a bench supply",
                layout.board != nullptr && layout.board->total.empty() ? "this board has no power sensor"
                                                                       : "no power sensor was found");
}

}  // namespace

SystemMemory read_memory(const std::string& root) {
  const std::string text = '\n' + read_word(root + "/proc/meminfo");
  const auto bytes = [&](std::string_view key) {
    const Maybe kibibytes = parse_number(between(text, format("\n{}:", key), "k"));
    return kibibytes ? Maybe(*kibibytes * 1024) : std::nullopt;
  };
  const Maybe total = bytes("MemTotal");
  Maybe available = bytes("MemAvailable");
  if (const Maybe free = bytes("MemFree"); free && !available)  // Before Linux 3.14.
    available = *free + bytes("Buffers").value_or(0) + bytes("Cached").value_or(0);
  return {total, total && available ? Maybe(*total - *available) : std::nullopt};
}

void describe_jetson(const Layout& layout, Device& gpu, Batch& facts) {
  ClockState clocks = read_clock_state(layout);
  gpu.kind = DeviceKind::integrated;
  gpu.scope.clear();
  if (layout.board != nullptr) {
    gpu.name = format("Jetson {}", layout.board->name);
    gpu.compute_capability = layout.board->compute_capability;
  }
  if (gpu.name.empty()) gpu.name = layout.model.empty() ? "Jetson" : layout.model;
  if (gpu.uuid.empty()) {
    const std::string serial = read_word(layout.root + "/sys/firmware/devicetree/base/serial-number");
    gpu.uuid = format("{} {}", gpu.name, serial.empty() ? read_word(layout.root + "/etc/hostname") : serial);
    gpu.uuid = trim(gpu.uuid);
    std::ranges::replace(gpu.uuid, ' ', '-');
  }
  if (const std::string l4t = release(layout.root); !l4t.empty()) gpu.driver = l4t;
  gpu.memory_bytes = read_memory(layout.root).total_bytes;
  if (clocks.top_mhz) gpu.max_clock_mhz = clocks.top_mhz;
  gpu.setup = format("{} from {:.0f} MHz", clocks.facts["power_mode"], clocks.floor_mhz.value_or(0));
  facts.add(Note{gpu.id, NoteKind::info, "model", layout.model});
  add_emc_bound(gpu.id, facts);
}

void explain_gaps(const Layout& layout, const RailSensors& sensors, bool has_nvml, const Device& gpu,
                  Batch& facts) {
  const auto absent = [&](const char* key, std::string text) {
    facts.add(Note{gpu.id, NoteKind::absent, key, std::move(text)});
  };
  const auto in_debugfs = [&](std::string_view what) {
    return is_forbidden(layout.debug)
               ? format("{} needs root, since it is under /sys/kernel/debug", what)
               : format("{} was not found; it is under /sys/kernel/debug, which containers hide", what);
  };
  facts.add(Note{gpu.id, NoteKind::info, "power_sensor_average", sensors.averaging});
  if (gpu.scope.empty() && (sensors.rails.empty() || !sensors.forbidden.empty()))
    absent("power_w", why_no_power(layout, sensors));
  if (layout.emc_clock.empty() || layout.emc_activity.empty())
    absent("activity.dram", in_debugfs("EMC load"));
  if (layout.gpu_clock.empty()) absent("clock_mhz", in_debugfs("the GPU's clock"));
  absent("temperature_c", "the GPU has no temperature while it is powered off");
  if (has_nvml) return;
  absent("activity", gpu.compute_capability >= 8.7
                         ? "a Jetson reports only its GPU's load; --counters, as root, gives the split"
                         : "this Jetson reports only its GPU's load");
  if (layout.gpu_load.empty())
    absent("activity.busy", "this board gives its GPU's load only through NVML, which did not load");
  if (layout.nvmap_clients.empty()) absent("processes", in_debugfs("the list of GPU processes"));
}

}  // namespace gpuscope
