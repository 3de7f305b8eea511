#include "analysis/device_summary.h"

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr double kFullCoverage = 0.97;

Activity own_activity(const Tally& tally, const SplitBasis& basis, bool measuring) {
  const PhaseTally whole = tally.whole();
  Activity own;
  if (!measuring) return own;
  // An integrated GPU has no per-process figures. Unclear time matters only if something ran in it.
  if (tally.phases[Phase::unclear].activity[Share::busy].sum > 0.1 * whole.activity[Share::busy].sum + 0.01)
    return own;
  const PhaseTally alone =
      tally.sum({Phase::own_edge, Phase::own_idle, Phase::own_work, Phase::own_work_beside});
  const PhaseTally& joint = tally.phases[Phase::joint_work];
  const Portion portion = joint.seconds > 0 ? own_portion(joint, basis) : Portion{};
  for (const Share share : every<Share>()) {
    const bool inseparable = joint.activity[share].seconds > 0 && !portion.activity_s[share];
    if (whole.activity[share].seconds <= 0 || inseparable) continue;
    own[share] =
        (alone.activity[share].sum + portion.activity_s[share].value_or(0)) / whole.activity[share].seconds;
  }
  derive_cuda_cores(own);
  return own;
}

Activity while_busy(const Activity& own) {
  Activity activity;
  const double busy = own[Share::busy].value_or(0);
  for (const Share share : every<Share>()) {
    if (busy > 0.002 && own[share]) activity[share] = std::min(1.0, *own[share] / busy);
  }
  return activity;
}

std::vector<std::string> throttle_reasons(int64_t bits) {
  std::vector<std::string> reasons;
  if ((bits & throttle::kPowerCap) != 0) reasons.emplace_back("power cap");
  if ((bits & throttle::kHeat) != 0) reasons.emplace_back("heat");
  if ((bits & throttle::kPowerBrake) != 0) reasons.emplace_back("power brake");
  if ((bits & throttle::kHardwareSlowdown) != 0) reasons.emplace_back("hardware slowdown");
  return reasons;
}

/// The most specific reason that a source gave for a key, else `fallback`.
std::string reason(const Notes& notes, const std::string& key, std::string fallback) {
  const TextByKey& absent = notes[NoteKind::absent];
  for (const std::string& candidate : {std::string(), key, key.substr(0, key.find('.'))}) {
    if (const auto found = absent.find(candidate); found != absent.end()) return found->second;
  }
  return fallback;
}

void explain_activity(const DeviceFold& fold, const Notes& notes, const PhaseTally& whole,
                      DeviceSummary& out) {
  for (const Share share : every<Share>()) {
    const std::string key = format("activity.{}", name_of(share));
    if (!out.activity[share]) {
      out.unavailable[key] = reason(notes, key, "no reading covered this time");
      continue;
    }
    out.sources[key] = name_of(*fold.activity().source_of(share));
    const double covered =
        whole.activity[share == Share::cuda_cores ? Share::fp32 : share].seconds / whole.seconds;
    if (covered < 0.8) out.sources[key] += format(", for {:.0f}% of the time", 100 * covered);
  }
  for (const Share share : every<Share>()) {
    const std::string device_key = format("activity.{}", name_of(share));
    std::string why = out.activity[share] ? "" : out.unavailable[device_key];
    if (why.empty() && !out.own_activity[share]) {
      why = out.used ? "the evidence does not separate the measured processes from others"
                     : "no measured process is known to have used this device";
    }
    if (!out.own_activity[share]) out.unavailable["own_" + device_key] = why;
    if (!out.activity_while_busy[share]) {
      out.unavailable[format("activity_while_busy.{}", name_of(share))] =
          why.empty() ? "the measured processes kept the GPU busy for too short a time" : why;
    }
  }
}

std::string why_no_split(const Tally& tally, const SplitBasis& basis, Part part) {
  const bool profiled = tally.whole().profiled_s > 0;
  if (basis.kind != DeviceKind::gpu) {
    return "the idle level was never seen; run `gpuscope calibrate` on a quiet machine, or give --baseline "
           "SECONDS";
  }
  if (!basis.levels[LevelKind::idle] && (part == Part::idle || part == Part::context)) {
    return "the board was never seen without a context; run `gpuscope calibrate` while the GPU is free";
  }
  if (tally.phases[Phase::unclear].seconds > 0.25 * tally.whole().seconds) {
    return "nothing shows whose work ran on this device";
  }
  if (profiled && !basis.levels[LevelKind::profiled]) {
    return "the board was never seen idle with counters on; run `gpuscope calibrate --counters` while the "
           "GPU is free";
  }
  if (!basis.levels[LevelKind::open] && !(profiled && (part == Part::work || part == Part::others))) {
    return "the board was never seen with an open, idle context; run `gpuscope calibrate` while the GPU is "
           "free";
  }
  return "other processes worked at the same time, and neither they nor yours were seen alone";
}

void explain_energy(const DeviceFold& fold, const Notes& notes, const SplitBasis& basis, const Tally& tally,
                    DeviceSummary& out) {
  const EnergySplit& energy = out.energy;
  const std::string no_power =
      energy.total ? "" : reason(notes, "power_w", "no power reading covered this time");
  if (energy.total) {
    const std::string sensor(name_of(*fold.power().sensor()));
    out.sources["power_w"] = sensor;
    out.sources["energy_j.total"] = fold.counter().used() ? sensor + " and energy counter" : sensor;
    const PhaseTally whole = tally.whole();
    if (whole.power.seconds < kFullCoverage * whole.seconds)
      out.bounds["energy_j.total"] = out.bounds["added_j"] = "lower";
  } else {
    out.unavailable["power_w"] = out.unavailable["energy_j.total"] = no_power;
  }
  for (const Part part : every<Part>()) {
    if (energy.parts[part]) continue;
    out.unavailable[format("energy_j.{}", name_of(part))] =
        energy.total ? why_no_split(tally, basis, part) : no_power;
  }
  if (!energy.added) {
    const Part missing = !energy.parts[Part::idle] && !energy.added_context ? Part::idle : Part::work;
    out.unavailable["added_j"] =
        energy.total ? why_no_split(tally, basis, energy.parts[missing] ? Part::context : missing) : no_power;
  }
  for (const auto& [kind, part] :
       {std::pair(LevelKind::idle, Part::idle), std::pair(LevelKind::open, Part::context),
        std::pair(LevelKind::profiled, Part::profiler)}) {
    if (basis.levels[kind] && energy.parts[part] && energy.parts[part]->value != 0) {
      out.sources[format("energy_j.{}", name_of(part))] = basis.levels[kind]->source;
    }
  }
}

}  // namespace

DeviceSummary summarise_device(const DeviceFold& fold, const Notes& notes, const SplitBasis& basis,
                               const Tally& tally) {
  const PhaseTally whole = tally.whole();
  const PhaseTally working = tally.sum(
      {Phase::own_work, Phase::own_work_beside, Phase::others_work, Phase::joint_work, Phase::unclear});
  DeviceSummary out;
  out.device = fold.device();
  out.duration_s = whole.seconds;
  out.used = tally.own_context_s > 0;
  if (tally.sum({Phase::others_idle, Phase::own_work_beside, Phase::others_work, Phase::joint_work}).seconds >
      0) {
    out.shared = true;
  } else if (tally.phases[Phase::unclear].seconds < whole.seconds / 4) {
    out.shared = false;
  } else {
    out.unavailable["shared"] =
        reason(notes, "processes", "the driver does not say whose processes these are");
  }
  out.activity = mean_activity(whole.activity);
  out.own_activity = own_activity(tally, basis, out.used);
  out.activity_while_busy = while_busy(out.own_activity);
  out.energy = split_energy(tally, basis);
  out.levels = basis.levels;
  if (out.energy.total) out.mean_w = out.energy.total->value / whole.power.seconds;
  out.peak_w = std::max(tally.peak_w, out.mean_w);
  out.peak_memory_bytes = tally.peak_memory_bytes;
  out.peak_own_memory_bytes = tally.peak_own_memory_bytes;
  out.clock_mhz = whole.clock_mhz.value();
  out.busy_clock_mhz = working.clock_mhz.value();
  out.memory_clock_mhz = tally.memory_clock_mhz.value();
  out.temperature_c = whole.temperature_c.value();
  out.video = tally.video.value();
  out.own_context_s = tally.own_context_s;
  if (working.seconds > 0) {
    out.capped_share = working.capped_s / working.seconds;
    out.hot_share = working.hot_s / working.seconds;
  }
  out.throttle_reasons = throttle_reasons(tally.throttle);
  out.counter_disagreement = fold.counter().disagreement();
  out.bounds = notes[NoteKind::bound];
  // Another source may give the pipes that the counters lack.
  if (fold.activity().source_of(Share::fp64) && fold.activity().source_of(Share::integer))
    out.bounds.erase("activity.cuda_cores");
  out.info = notes[NoteKind::info];
  explain_energy(fold, notes, basis, tally, out);
  if (out.device.kind == DeviceKind::domain) return out;
  explain_activity(fold, notes, whole, out);
  for (const auto& [key, value] :
       {std::pair("memory_bytes", out.peak_memory_bytes), std::pair("clock_mhz", out.clock_mhz),
        std::pair("temperature_c", out.temperature_c)}) {
    if (!value) out.unavailable[key] = reason(notes, key, "no reading covered this time");
  }
  return out;
}

std::string reason_for(const DeviceSummary& device, const std::string& key, const char* otherwise) {
  return text_at(device.unavailable, key, otherwise);
}

}  // namespace gpuscope
