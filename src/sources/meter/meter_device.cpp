#include "sources/meter/meter_device.h"

#include "util/error.h"

namespace gpuscope {
namespace {

// A display that is read by eye flickers and is rounded: each figure is taken as good to 2.5% of the load.
constexpr double kByEyeStep = 0.05;

// With no error and no temperature, it outranks any level that is seen or stored.
void add_idle(int device, Maybe watts, Batch& facts) {
  if (watts)
    facts.add(StoredLevel{device, LevelKind::idle, *watts, 0, std::nullopt, "given by --idle-watts"});
}

}  // namespace

void ReadByEye::check(bool has_meter) const {
  if (!load_w) return;
  if (has_meter) throw UsageError("give --meter or --load-watts, not both");
  if (!idle_w) throw UsageError("--load-watts needs --idle-watts");
  if (load_w < idle_w) throw UsageError("--load-watts is less than --idle-watts");
}

std::vector<int> add_meter(const ReadByEye& by_eye, Batch& facts) {
  facts.add(Device{
      .id = kMeterDomain, .kind = DeviceKind::domain, .name = by_eye.load_w ? "read by eye" : "meter"});
  std::vector<int> fed;
  for (Device& device : facts.all<Device>()) {
    if (device.id != kMeterDomain && (device.kind != DeviceKind::integrated || !device.scope.empty()))
      continue;
    device.scope = "all that the meter's supply feeds";
    device.setup += " with a meter";
    if (by_eye.load_w) device.power_step_w = kByEyeStep * *by_eye.load_w;
    fed.push_back(device.id);
  }
  for (const int device : fed) add_idle(device, by_eye.idle_w, facts);
  if (by_eye.load_w)
    facts.add(Note{kNoDevice, NoteKind::info, "meter",
                   "read by eye; the run is taken to draw --load-watts throughout"});
  return fed;
}

void add_given_idle(Maybe watts, Batch& facts) {
  for (const Device& device : facts.all<Device>()) {
    if (device.kind != DeviceKind::domain || device.id == kMeterDomain) add_idle(device.id, watts, facts);
  }
}

}  // namespace gpuscope
