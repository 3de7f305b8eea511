#include "analysis/compare/comparison.h"

#include <algorithm>

#include "analysis/compare/explanations.h"
#include "analysis/compare/statistics.h"
#include "analysis/device_summary.h"
#include "util/error.h"

namespace gpuscope {
namespace {

using Devices = std::vector<const DeviceSummary*>;

/// A measure's key in a device's `bounds` and `unavailable`.
std::string key_of(Measure measure) {
  return std::string(name_list("", "power_w", "added_j", "energy_j.work", "energy_j.total", "activity.busy",
                               "activity.tensor", "activity.cuda_cores")[static_cast<size_t>(measure)]);
}

Result<Estimate> activity_of(const Summary& run, const DeviceSummary& device, Share share,
                             const std::string& key) {
  if (const Maybe own = device.own_activity[share]) return Estimate{*own};
  if (run.verdict.gpu_used == Answer::no) return Estimate{};
  const Maybe whole = device.activity[share];
  if (!whole) return failure(reason_for(device, key));
  if (run.session.has_program() && device.shared == true) return failure(reason_for(device, "own_" + key));
  return Estimate{*whole};
}

Result<Estimate> figure_of(const Summary& run, const DeviceSummary& device, Measure measure) {
  const auto known = [&](const MaybeEstimate& figure) -> Result<Estimate> {
    if (!figure) return failure(reason_for(device, key_of(measure)));
    return *figure;
  };
  if (run.session.mode == Mode::watch && (measure == Measure::added || measure == Measure::work)) {
    return failure("`watch` follows no command; record with `run -o` or `attach -o`");
  }
  switch (measure) {
    case Measure::power:
      return known(device.energy.total).map([&](const Estimate& joules) {
        const double watts = device.mean_w.value_or(0);
        return Estimate{watts, joules.value > 0 ? watts * joules.error / joules.value : 0};
      });
    case Measure::added:
      return known(device.energy.added);
    case Measure::work:
      return known(device.energy.parts[Part::work]);
    case Measure::total:
      return known(device.energy.total);
    default:
      return activity_of(run, device, from_name<Share>(name_of(measure)).value_or(Share::busy),
                         key_of(measure));
  }
}

/// Energy and power are sums over the devices, and shares are means.
Result<Estimate> figure_of(const Summary& run, const Devices& devices, Measure measure) {
  if (measure == Measure::time) return Estimate{run.duration_s};
  if (devices.empty()) return failure(text_at(run.unavailable, "devices", "no run used a GPU"));
  Estimate sum;
  for (const DeviceSummary* device : devices) {
    Result<Estimate> figure = figure_of(run, *device, measure);
    if (!figure) return figure;
    sum.value += figure->value / (is_share(measure) ? devices.size() : 1);
    sum.error += figure->error;
  }
  return sum;
}

/// A run's GPUs or, on a machine that shows none, its meter.
Devices measured_in(const Summary& run) {
  Devices devices;
  for (const auto* list : {&run.devices, &run.unused_devices}) {
    for (const DeviceSummary& device : *list) devices.push_back(&device);
  }
  for (const DeviceSummary& domain : run.power_domains) {
    if (devices.empty() && domain.device.name == "meter") devices.push_back(&domain);
  }
  return devices;
}

/// The GPUs that any run used. Every run is measured on all of them, so that one that stays on the CPU, or
/// takes fewer GPUs, is compared over the same boards.
class Boards {
 public:
  explicit Boards(const std::vector<Trials>& trials) {
    for (const Trials& candidate : trials) {
      for (const Summary& run : candidate.runs) {
        for (const DeviceSummary* device : measured_in(run)) {
          // Where the sensor covers the CPU too, a run that stays there still shows.
          const bool used = std::ranges::count(run.devices, device->device.id,
                                               [](const auto& d) { return d.device.id; }) > 0;
          if ((used || device->device.kind != DeviceKind::gpu) && !has(device->device))
            boards_.push_back(device->device);
        }
      }
    }
  }

  Devices of(const Summary& run) const {
    Devices devices = measured_in(run);
    std::erase_if(devices, [&](const DeviceSummary* device) { return !has(device->device); });
    return devices;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all(boards_.size());
    std::ranges::transform(boards_, all.begin(), &Device::name);
    return all;
  }

 private:
  bool has(const Device& device) const {
    return std::ranges::any_of(boards_, [&](const Device& board) {
      return board.uuid == device.uuid &&
             (!board.uuid.empty() || (board.id == device.id && board.name == device.name));
    });
  }

  std::vector<Device> boards_;
};

Statistic observe(const Trials& candidate, const Boards& boards, Measure measure,
                  Observations& observations) {
  std::string bound;
  std::string unavailable;
  for (const Summary& run : candidate.runs) {
    const Devices devices = boards.of(run);
    const Result<Estimate> figure = figure_of(run, devices, measure);
    observations.push_back(figure ? MaybeEstimate(*figure) : std::nullopt);
    if (!figure) unavailable = figure.error();
    for (const DeviceSummary* device : devices) {
      if (const auto found = device->bounds.find(key_of(measure)); found != device->bounds.end())
        bound = found->second;
    }
  }
  Statistic statistic = summarise(observations);
  (statistic.mean ? statistic.bound : statistic.unavailable) = statistic.mean ? bound : unavailable;
  return statistic;
}

}  // namespace

Comparison compare(const std::vector<Trials>& trials) {
  const Boards boards(trials);
  Comparison comparison{boards.names()};
  EnumMap<Measure, Observations> reference;
  for (const Trials& candidate : trials) {
    CandidateFigures& figures = comparison.candidates.emplace_back(CandidateFigures{candidate.candidate});
    for (const Summary& run : candidate.runs) figures.exit_codes.push_back(run.exit_code);
    for (const Measure measure : every<Measure>()) {
      Observations observations;
      figures.measures[measure] = observe(candidate, boards, measure, observations);
      if (&candidate == &trials.front()) {
        reference[measure] = std::move(observations);
      } else {
        figures.measures[measure].change =
            change_between(reference[measure], observations, is_share(measure));
      }
    }
  }
  comparison.findings = explain(comparison, trials);
  return comparison;
}

}  // namespace gpuscope
