#include "analysis/combine.h"

#include <algorithm>
#include <functional>

namespace gpuscope {
namespace {

using Pieces = std::span<const DeviceSummary>;

/// Unknown if any piece's is, since a mean over the rest would pass for the whole.
Maybe mean_of(Pieces pieces, auto&& figure) {
  Mean mean;
  for (const DeviceSummary& piece : pieces) {
    const Maybe value = std::invoke(figure, piece);
    if (!value && piece.duration_s > 0) return std::nullopt;
    mean.add(value, piece.duration_s);
  }
  return mean.value();
}

void add(MaybeEstimate& sum, const MaybeEstimate& term) {
  sum = sum && term ? MaybeEstimate({sum->value + term->value, sum->error + term->error}) : std::nullopt;
}

/// A part that either side lacks is unknown, and the other side's joules for it become unattributed.
void add(EnergySplit& sum, const EnergySplit& term) {
  for (const Part part : every<Part>()) {
    if (sum.parts[part].has_value() != term.parts[part].has_value()) {
      add(sum.parts[Part::unattributed], sum.parts[part] ? sum.parts[part] : term.parts[part]);
    }
    add(sum.parts[part], term.parts[part]);
  }
  add(sum.total, term.total);
  add(sum.added, term.added);
  add(sum.added_context, term.added_context);
}

void add_energy(DeviceSummary& all, const DeviceSummary& piece) {
  if (all.energy.total && piece.energy.total) return add(all.energy, piece.energy);
  if (piece.energy.total) all.energy = piece.energy;
  if (all.energy.total) all.bounds["energy_j.total"] = all.bounds["added_j"] = "lower";
}

void average_activity(DeviceSummary& all, Pieces pieces) {
  for (const Share share : every<Share>()) {
    all.activity[share] = mean_of(pieces, [&](const DeviceSummary& d) { return d.activity[share]; });
    all.own_activity[share] = mean_of(pieces, [&](const DeviceSummary& d) { return d.own_activity[share]; });
    Mean while_busy;
    for (const DeviceSummary& piece : pieces) {
      while_busy.add(piece.activity_while_busy[share],
                     piece.own_activity[Share::busy].value_or(0) * piece.duration_s);
    }
    all.activity_while_busy[share] = all.own_activity[share] ? while_busy.value() : std::nullopt;
  }
}

DeviceSummary combine(Pieces pieces) {
  DeviceSummary all = pieces.front();
  for (const DeviceSummary& piece : pieces.subspan(1)) {
    add_energy(all, piece);
    all.used |= piece.used;
    if (piece.shared != false && all.shared != true) all.shared = piece.shared;
    keep_peak(all.peak_memory_bytes, piece.peak_memory_bytes);
    keep_peak(all.peak_own_memory_bytes, piece.peak_own_memory_bytes);
    for (const std::string& reason : piece.throttle_reasons) {
      if (std::ranges::count(all.throttle_reasons, reason) == 0) all.throttle_reasons.push_back(reason);
    }
    all.sources.insert(piece.sources.begin(), piece.sources.end());
    all.bounds.insert(piece.bounds.begin(), piece.bounds.end());
    all.unavailable.insert(piece.unavailable.begin(), piece.unavailable.end());
  }
  average_activity(all, pieces);
  for (const auto figure : {&DeviceSummary::clock_mhz, &DeviceSummary::busy_clock_mhz, &DeviceSummary::video,
                            &DeviceSummary::memory_clock_mhz, &DeviceSummary::temperature_c}) {
    all.*figure = mean_of(pieces, figure);
  }
  for (const auto figure : {&DeviceSummary::capped_share, &DeviceSummary::hot_share}) {
    all.*figure = mean_of(pieces, figure).value_or(0);
  }
  return all;
}

}  // namespace

DeviceSummary side_by_side(Pieces devices) {
  DeviceSummary all = combine(devices);
  for (const DeviceSummary& device : devices.subspan(1)) {
    all.duration_s = std::max(all.duration_s, device.duration_s);
    if (device.mean_w) all.mean_w = all.mean_w.value_or(0) + *device.mean_w;
    if (device.peak_w) all.peak_w = all.peak_w.value_or(0) + *device.peak_w;
    all.bounds["power_w.peak"] = "upper";  // The peaks need not have coincided.
  }
  return all;
}

DeviceSummary end_to_end(Pieces pieces) {
  DeviceSummary all = combine(pieces);
  all.mean_w = mean_of(pieces, &DeviceSummary::mean_w);
  for (const DeviceSummary& piece : pieces.subspan(1)) {
    all.duration_s += piece.duration_s;
    all.own_context_s += piece.own_context_s;
    keep_peak(all.peak_w, piece.peak_w);
    for (const auto& [mhz, seconds] : piece.seconds_at_mhz) all.seconds_at_mhz[mhz] += seconds;
  }
  return all;
}

}  // namespace gpuscope
