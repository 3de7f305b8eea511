#include "session/idle_wait.h"

#include "sources/meter/meter_device.h"

namespace gpuscope {

bool wants_idle_wait(const Analyzer& analyzer) {
  return std::ranges::any_of(analyzer.devices(), [&](const Device& device) {
    const bool powered_board = device.kind == DeviceKind::integrated && !device.scope.empty();
    return (powered_board || device.id == kMeterDomain) &&
           !analyzer.describe(device.id, {}).levels[LevelKind::idle];
  });
}

}  // namespace gpuscope
