#include "analysis/trace/work_table.h"

#include "analysis/trace/energy_model.h"
#include "analysis/trace/groups.h"
#include "analysis/trace/kernel_names.h"

namespace gpuscope {
namespace {

// With more untraced time than this, as a part of the traced, the kernels are not all of the work.
constexpr double kMostUntraced = 0.02;

}  // namespace

/// One device's solved regressions.
struct WorkTable::Fits {
  int id;
  const DeviceTrace& trace;
  const DeviceSummary* device;
  ActivityFit::Result activity;
  std::optional<EnergyModel> energy;
  std::string no_counters;

  WorkSummary row(CellIds ids) const {
    WorkSummary row;
    row.device = id;
    row.pid = trace.cells[ids.front()].key.pid;
    for (const CellId cell : ids) row.time_s += trace.cells[cell].time_s;

    if (!energy) {
      row.unavailable["energy_j"] =
          device != nullptr ? device->unavailable.at("energy_j.total") : "the driver does not list this GPU";
      return row;
    }
    const WorkEnergy joules = energy->of(ids);
    row.total_j = joules.total_j;
    if (device->energy.parts[Part::work]) {
      row.work_j = joules.work_j;
    } else {
      row.unavailable["energy_j.work"] = device->unavailable.at("energy_j.work");
    }
    return row;
  }

  void set_activity(const ActivityEstimate& estimate, WorkSummary& row) const {
    if (estimate.error <= kWidestActivityError) {
      row.activity = estimate.activity;
      row.activity_error = estimate.error;
    } else if (!trace.activity.has_samples()) {
      row.unavailable["activity"] = no_counters;
    } else if (device != nullptr && device->shared == true) {
      row.unavailable["activity"] = "too few counter samples saw it without another process's work";
    } else {
      row.unavailable["activity"] = "too short, or too rarely launched, for the counter samples to resolve";
    }
  }
};

void WorkTable::add_kernels(const Fits& fits) {
  const Cells& cells = fits.trace.cells;
  std::map<std::pair<uint64_t, OperationKind>, std::vector<CellId>> by_kernel;
  for (CellId id = 0; id < cells.size(); ++id) {
    if (cells[id].key.reported) by_kernel[{cells[id].key.kernel(), cells[id].key.kind}].push_back(id);
  }
  TraceSummary& totals = summary_.traces.emplace_back(fits.trace.timeline.totals());
  totals.device = fits.id;
  totals.small_grid_share = fits.trace.small_grids.value();
  std::vector<std::pair<WorkSummary, CellIds>> rows;
  for (const auto& [kernel, ids] : by_kernel) {
    WorkSummary& row = rows.emplace_back(fits.row(ids), ids).first;
    row.kind = kernel.second;
    row.full_name = demangled(names_.text(cells[ids.front()].key.name));
    row.name = short_name(row.full_name);
    double blocks = 0;
    for (const CellId id : ids) row.count += cells[id].count, blocks += cells[id].size;
    if (row.kind == OperationKind::kernel) row.mean_blocks = blocks / row.count, totals.launches += row.count;
  }
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.first.time_s; });

  std::vector<CellIds> kernels;
  kernels.reserve(rows.size());
  for (const auto& [row, ids] : rows) kernels.push_back(ids);
  for (const Group& group : resolve_groups(kernels, fits.activity)) {
    for (const size_t member : group.members) {
      fits.set_activity(group.estimate, rows[member].first);
      for (const size_t other : group.members) {
        if (other != member) rows[member].first.group.push_back(rows[other].first.name);
      }
    }
  }
  Mean resolved;
  for (auto& [row, ids] : rows) {
    if (!row.activity_error) fits.set_activity({}, row);
    if (row.kind == OperationKind::kernel) resolved.add(row.activity_error.has_value(), row.time_s);
    summary_.kernels.push_back(std::move(row));
  }
  if (fits.trace.activity.has_samples()) totals.resolved_share = resolved.value();
}

void WorkTable::name_range(int64_t range, WorkSummary& row) {
  row.name = names_.text(range);
  row.full_name = names_.path(range);
  listed_.insert({row.pid, range});
  if (const auto time = range_times_.find({row.pid, range}); time != range_times_.end()) {
    row.count = time->second.count;
    row.host_time_s = time->second.seconds;
  } else {
    row.unavailable["host_time_s"] = "no instance of it ended, or lay in the reported time";
  }
}

void WorkTable::add_ranges(const Fits& fits) {
  const Cells& cells = fits.trace.cells;
  std::map<RangeTimes::key_type, std::vector<CellId>> by_range;
  for (CellId id = 0; id < cells.size(); ++id) {
    for (const int64_t range : names_.chain(cells[id].key.range))
      by_range[{cells[id].key.pid, range}].push_back(id);
  }
  for (const auto& [key, ids] : by_range) {
    WorkSummary& row = summary_.ranges.emplace_back(fits.row(ids));
    name_range(key.second, row);
    fits.set_activity(fits.activity.of(ids), row);
  }
}

void WorkTable::add(int device, const DeviceTrace& trace, bool final) {
  bool any = false;
  for (CellId id = 0; id < trace.cells.size(); ++id) any |= trace.cells[id].key.reported;
  if (!any) return;
  if (trace.cells.unranged() > 0) summary_.data_loss["launches_beyond_range_limit"] += trace.cells.unranged();
  Fits fits{
      device,
      trace,
      summary_.device(device),
      trace.activity.solve(trace.cells),
      std::nullopt,
      summary_.unavailable.contains("counters") ? summary_.unavailable["counters"] : "needs --counters"};
  if (fits.device != nullptr && fits.device->energy.total) {
    const TraceSummary& totals = trace.timeline.totals();
    const bool complete =
        final && trace.power.untraced_s() <= kMostUntraced * (totals.kernel_s + totals.copy_s);
    fits.energy.emplace(trace.power, trace.cells, fits.activity, *fits.device, complete);
  }
  add_kernels(fits);
  add_ranges(fits);
}

void WorkTable::finish() {
  for (const auto& [key, time] : range_times_) {
    if (listed_.contains(key)) continue;
    WorkSummary& row = summary_.ranges.emplace_back();
    row.pid = key.first;
    name_range(key.second, row);
    row.unavailable["activity"] = row.unavailable["energy_j"] = "no traced GPU work was launched in it";
  }
  for (std::vector<WorkSummary>* rows : {&summary_.kernels, &summary_.ranges}) {
    std::ranges::stable_sort(*rows, std::greater(),
                             [](const WorkSummary& row) { return std::pair(row.time_s, row.host_time_s); });
  }
}

}  // namespace gpuscope
