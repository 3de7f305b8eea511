#include "analysis/trace/device_trace.h"

namespace gpuscope {

void DeviceTrace::add(const Operation& operation, Nanos from, Nanos to) {
  const auto add_part = [&](Nanos start, Nanos end, bool reported) {
    const CellId id = cells.of(operation, reported);
    const double seconds = to_seconds(end - start);
    Cell& cell = cells[id];
    cell.count += 1;
    cell.size += operation.size;
    cell.time_s += seconds;
    timeline.add(start, end, id);
    if (operation.kind != OperationKind::kernel || !sm_count || operation.size == 0) return;
    cell.fill.add(std::min(1.0, operation.size / *sm_count), seconds);
    if (reported) small_grids.add(operation.size < *sm_count, seconds);
  };
  if (operation.start >= from && operation.end <= to) return add_part(operation.start, operation.end, true);
  const Nanos start = std::clamp(from, operation.start, operation.end);
  const Nanos end = std::clamp(to, start, operation.end);
  if (operation.start < start) add_part(operation.start, start, false);
  if (start < end) add_part(start, end, true);
  if (end < operation.end) add_part(end, operation.end, false);
}

void DeviceTrace::advance(Nanos time) {
  const size_t pieces = timeline.advance(time, cells);
  activity.advance(timeline, pieces, cells);
  power.advance(timeline, pieces, cells);
  timeline.forget_before(power.needs_from(time));
}

}  // namespace gpuscope
