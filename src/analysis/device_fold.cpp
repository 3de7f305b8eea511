#include "analysis/device_fold.h"

#include <algorithm>
#include <utility>

namespace gpuscope {
namespace {

// Power takes this long to settle after the last context closes, and this long after the clock falls.
constexpr Nanos kSettling = 2500 * kMillisecond;
constexpr Nanos kCooling = 500 * kMillisecond;
// A slow sensor can miss a burst, or take it for a neighbour: for this part of its window, at this part of
// the power limit.
constexpr double kUnseenTime = 0.4;
constexpr double kUnseenLoad = 0.35;
// In its first second a load draws up to this much less than once the chip has warmed to it.
constexpr double kWarming = 0.02;

}  // namespace

DeviceFold::DeviceFold(const Device& device, const Session& session)
    : device_(device),
      has_start_(session.mode == Mode::run || session.mode == Mode::import),
      power_(session.period, device.power_averaging_s),
      occupants_(session) {}

// A domain with only a counter, such as RAPL, gets its power from the differences.
void DeviceFold::add_counter(const EnergyReading& reading, std::vector<PowerReading>& power) {
  if (device_.kind != DeviceKind::domain) return counter_.add(reading);
  if (last_counter_ && reading.time > last_counter_->time &&
      reading.microjoules >= last_counter_->microjoules) {
    const Nanos span = reading.time - last_counter_->time;
    const double joules = 1e-6 * (static_cast<double>(reading.microjoules) - last_counter_->microjoules);
    power.push_back({reading.time - span / 2, device_.id, Sensor::meter, joules / to_seconds(span)});
  }
  last_counter_ = reading;
}

std::vector<PowerPoint> DeviceFold::add(const Batch& batch) {
  const auto mine = [&]<class T>(std::type_identity<T>, auto&& take) {
    for (const T& sample : batch.all<T>()) {
      if (sample.device == device_.id) take(sample);
    }
  };
  std::vector<PowerReading> power;
  mine(std::type_identity<PowerReading>{}, [&](const auto& reading) { power.push_back(reading); });
  mine(std::type_identity<EnergyReading>{}, [&](const auto& reading) { add_counter(reading, power); });
  std::vector<PowerPoint> points = power_.add(power);
  mine(std::type_identity<StoredLevel>{}, [&](const auto& level) { levels_.add(level); });
  mine(std::type_identity<ActivityReading>{}, [&](const auto& reading) { activity_.add(reading); });
  for (const Evidence& evidence : batch.all<Evidence>()) occupants_.add(evidence, device_.id);
  mine(std::type_identity<StateReading>{}, [&](const StateReading& state) {
    std::vector<ProcessReading> processes;
    mine(std::type_identity<ProcessReading>{}, [&](const ProcessReading& process) {
      if (process.time == state.time) processes.push_back(process);
    });
    occupants_.add(state, std::move(processes));
    if (!std::exchange(polled_, true)) learn_history(state.time);
  });
  return points;
}

// The power ring reaches back before the first poll, so a baseline needs no waiting.
void DeviceFold::learn_history(Nanos first_poll) {
  const Presence presence = occupants_.presence(first_poll, first_poll, activity_);
  if (device_.kind != DeviceKind::gpu || !presence.known) return;
  const StateReading& state = occupants_.nearest(first_poll)->state;
  if (clock_is_raised(device_, state.clock_mhz) ||
      activity_.integrate(first_poll - kSettling, first_poll)[Share::busy].value() > 0) {
    last_occupied_ = first_poll;
    return;
  }
  const bool open = presence.own_near || presence.others || presence.unsure;
  const std::vector<PowerPoint> history = power_.readings(first_poll - kSettling, first_poll);
  // Nothing says that a context was idle for all that time, so only a vacant board is trusted.
  if (!open) levels_.add_history(LevelKind::idle, history, state.temperature_c);
  const std::optional<Level> idle = levels_.levels()[LevelKind::idle];
  if (!history.empty() && (open || !idle || !idle->observed)) last_occupied_ = first_poll;
}

// A sensor that averages over a window spreads work's energy to either side of it.
std::optional<bool> DeviceFold::shows_work(Nanos start, Nanos end) const {
  const Nanos blur = power_.response().window / 2;
  if (blur > 0 && activity_.worked(start - blur, end + blur) == true) return true;
  return activity_.worked(start, end);
}

Phase DeviceFold::phase_of(const Presence& presence, Nanos start, Nanos end) const {
  if (!presence.known || presence.unsure) return Phase::unclear;
  const std::optional<bool> worked = shows_work(start, end);
  if (!presence.own_near) {
    if (worked == true) return Phase::others_work;  // Listed or not, someone did it.
    if (!presence.others) return Phase::vacant;
    return worked ? Phase::others_idle : Phase::others_work;
  }
  if (!presence.others) {
    if (worked != false) return Phase::own_work;
    return presence.own ? Phase::own_idle : Phase::own_edge;
  }
  if (worked == false) return Phase::others_idle;
  // The driver's shares trail the work, and can outlast a process.
  if (presence.own_ran_near && !presence.own && !presence.own_share) return Phase::others_work;
  if (presence.own_ran_near) return presence.others_ran_near ? Phase::joint_work : Phase::own_work_beside;
  if (presence.others_ran_near && (presence.own_share || presence.others_share || !presence.own)) {
    return Phase::others_work;
  }
  // Work too small for the driver's time shares to show is too small to matter to energy.
  const Maybe busy = activity_.integrate(start, end)[Share::busy].value();
  return busy && *busy < 0.02 ? Phase::others_idle : Phase::unclear;
}

Tally DeviceFold::tally(Nanos start, Nanos end) const {
  Tally slice;
  slice.start = start;
  slice.end = end;
  const double seconds = to_seconds(end - start);
  const Presence presence = occupants_.presence(start, end, activity_);
  PhaseTally& phase = slice.phases[phase_of(presence, start, end)];
  const Integral energy = power_.integrate(start, end);
  phase.seconds = seconds;
  phase.power = energy.power;
  phase.variance = energy.variance;
  phase.undone_j = energy.undone_j;
  phase.activity = activity_.integrate(start, end);
  if (activity_.profiled(start, end)) phase.profiled_s = seconds;
  phase.own_share_s = presence.own_share.value_or(0) * seconds;
  // A tenant that the driver hides has whatever busy time is not ours.
  phase.others_share_s = presence.others_share
                             ? *presence.others_share * seconds
                             : std::max(0.0, phase.activity[Share::busy].sum - phase.own_share_s);
  slice.peak_w = energy.peak_w;
  slice.peak_own_memory_bytes = presence.own_memory_bytes;
  if (presence.own_near) slice.own_context_s = seconds;
  if (const Census* census = occupants_.nearest(start + (end - start) / 2)) {
    const StateReading& state = census->state;
    phase.temperature_c.add(state.temperature_c, seconds);
    phase.clock_mhz.add(state.clock_mhz, seconds);
    slice.memory_clock_mhz.add(state.memory_clock_mhz, seconds);
    slice.video.add(state.video, seconds);
    slice.peak_memory_bytes = state.memory_used_bytes;
    slice.throttle = state.throttle.value_or(0);
    if ((slice.throttle & (throttle::kPowerCap | throttle::kPowerBrake)) != 0) phase.capped_s = seconds;
    if ((slice.throttle & throttle::kHeat) != 0) phase.hot_s = seconds;
  }
  return slice;
}

void DeviceFold::sharpen(Tally& tally) const {
  const Integral exact = power_.integrate_burst(tally.start, tally.end);
  const PhaseTally whole = tally.whole();
  PhaseTally& main = tally.main_phase();
  if (main.power.seconds <= 0) return;
  main.power.sum += exact.power.sum - whole.power.sum;
  main.variance = std::max(0.0, main.variance + exact.variance - whole.variance);
  // The energy counter sets the gain over many seconds, and says little of how the sensor reads one load.
  main.variance += square(power_.response().gain_error / kZ95 * exact.power.sum);
  if (device_.kind == DeviceKind::gpu)
    main.variance += square(kWarming / kZ95 * exact.power.sum / std::max(1.0, whole.seconds));
  main.undone_j += exact.undone_j - whole.undone_j;
  const double unseen_s = std::min(whole.seconds, kUnseenTime * to_seconds(power_.response().window));
  if (unseen_s > 0 && shows_work(tally.start, tally.end) != false) {
    const double most_w = device_.power_limit_w.value_or(3 * *whole.power.value());
    main.variance += square(kUnseenLoad * most_w * unseen_s);
  }
}

void DeviceFold::learn(const Tally& slice, bool before_start) {
  const PhaseTally whole = slice.whole();
  const Maybe temperature = whole.temperature_c.value();
  if (device_.kind != DeviceKind::gpu) {
    // Raw readings, since undoing a slow sensor's lag would only add noise to a steady level.
    const std::vector<PowerPoint> readings = power_.readings(slice.start, slice.end - 1);
    if (!has_start_ || !before_start || whole.activity[Share::busy].value() > 0.05) return;
    for (const PowerPoint& point : readings) {
      const double seconds = whole.seconds / readings.size();
      Mean reading{point.watts * seconds, seconds};
      // A meter's last reading before the start may already average in some of the run.
      if (power_.sensor() == Sensor::meter) std::swap(reading, held_back_);
      levels_.add(LevelKind::idle, reading, std::nullopt, true, true);
    }
    return;
  }
  if (slice.phases[Phase::vacant].seconds > 0) {
    const Nanos vacant = slice.start - last_occupied_;
    if (clock_is_raised(device_, whole.clock_mhz.value()) && vacant < kLongestAfterglow)
      last_raised_ = slice.end;
    if (slice.start - last_raised_ < kCooling) return;
    return levels_.add(LevelKind::idle, whole.power, temperature, vacant > kSettling, before_start);
  }
  last_occupied_ = slice.end;
  const bool held =
      slice.phases[Phase::own_idle].seconds > 0 ||
      (slice.phases[Phase::others_idle].seconds > 0 && shows_work(slice.start, slice.end) == false &&
       occupants_.presence(slice.start, slice.end, activity_).others_throughout);
  // Power that is still climbing to the level, or falling from work, is not the level.
  const Nanos margin = 40 * kMillisecond + power_.response().window / 2;
  const std::vector<PowerPoint> around = power_.readings(slice.start - margin, slice.end + margin);
  const auto [low, high] = std::ranges::minmax_element(around, {}, &PowerPoint::watts);
  if (held && (around.empty() || high->watts - low->watts <= 0.08 * high->watts)) {
    levels_.add(whole.profiled_s > 0 ? LevelKind::profiled : LevelKind::open, whole.power, temperature, true,
                before_start);
  }
}

Tally DeviceFold::settle(Nanos start, Nanos end, bool before_start) {
  Tally slice = tally(start, end);
  learn(slice, before_start);
  counter_.settle(power_, end);
  return slice;
}

void DeviceFold::forget_before(Nanos time) {
  power_.forget_before(time);
  activity_.forget_before(time);
  occupants_.forget_before(time);
}

}  // namespace gpuscope
