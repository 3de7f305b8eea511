#include "analysis/trace/power_fit.h"

namespace gpuscope {
namespace {

constexpr int kSlots = 192;
// How long the device may still seem busy after its last operation.
constexpr Nanos kActivityLag = 600 * kMillisecond;
// The sensor's clock is found in blocks of this length. This many pieces end one early.
constexpr Nanos kBlock = 8 * kSecond;
constexpr size_t kMostPieces = 200'000;
constexpr double kFaintest = 1e-5;

}  // namespace

PowerFit::PowerFit()
    : slots_(kSlots, [](const CellKey& key) -> uint64_t { return key.range; }),
      uneven_(ring_shape::kUneven + 1, [](const CellKey&) -> uint64_t { return 0; }) {}

void PowerFit::add(std::span<const PowerPoint> points, const PowerSignal& signal) {
  const std::optional<Sensor> sensor = signal.sensor();
  if (!sensor) return;
  if (!sensor_ || *sensor < *sensor_) {
    sensor_ = sensor;
    response_ = signal.response();
    waiting_.clear();
    block_.clear();
    regression_ = Regression();
  }
  ring_period_ = signal.ring_period();
  if (sensor == sensor_) waiting_.insert(waiting_.end(), points.begin(), points.end());
}

Nanos PowerFit::needs_from(Nanos reached) const {
  return (block_.empty() ? reached : block_.front().time) - response_.lag - response_.window -
         2 * kActivityLag;
}

bool PowerFit::explained(const PowerPoint& point, const Timeline& timeline) {
  const Nanos since_last = std::clamp<Nanos>(point.time - last_reading_, 0, kSecond);
  last_reading_ = point.time;
  const Conditions* now = timeline.conditions_at(point.time - response_.lag);
  const Conditions* earlier =
      timeline.conditions_at(point.time - response_.lag - response_.window - 4 * response_.tau);
  if (now == nullptr) return false;
  const bool ours = now->phase == Phase::own_work || now->phase == Phase::own_work_beside;
  if (ours && !timeline.anything_in(point.time - kActivityLag, point.time + kActivityLag)) {
    untraced_s_ += now->busy.value_or(0) * to_seconds(since_last);
    return false;
  }
  // Without a process list, as on a Jetson, the trace is all that there is to go by.
  const auto usable = [&](const Conditions* conditions) {
    return conditions == nullptr || ((conditions->ours_alone() || conditions->phase == Phase::unclear) &&
                                     conditions->profiled == now->profiled);
  };
  return point.timely && usable(now) && usable(earlier);
}

Terms PowerFit::level_at(const PowerPoint& point, const Timeline& timeline) const {
  const Conditions& conditions = *timeline.conditions_at(point.time - response_.lag);
  return {{conditions.profiled ? power_variable::profiled_level : power_variable::open_level, 1},
          {power_variable::watts_per_c,
           conditions.temperature_c.value_or(kReferenceCelsius) - kReferenceCelsius}};
}

void PowerFit::observe_slow(const PowerPoint& point, const Timeline& timeline) {
  Terms inputs = level_at(point, timeline);
  const std::vector<double>& readings = filter_.at(point.time - response_.lag, response_, timeline, slots_);
  for (int slot = 0; slot < slots_.size(); ++slot) {
    if (readings[slot] > kFaintest) inputs.push_back({power_variable::first_slot + slot, readings[slot]});
  }
  regression_.add(std::move(inputs), {&point.watts, 1});
}

void PowerFit::advance(const Timeline& timeline, size_t pieces, const Cells& cells) {
  slots_.place(timeline, pieces, cells, [&](int slot) {
    filter_.release(slot);
    regression_.merge(power_variable::first_slot + slot, power_variable::first_slot);
  });
  uneven_.place(timeline, pieces, cells, [&](int slot) {
    for (const int first : {ring_shape::first_tilt, ring_shape::first_tail})
      regression_.merge(power_variable::first_ring_shape + first + slot - 1, power_variable::no_shape);
  });
  for (; !waiting_.empty() && waiting_.front().time <= timeline.reached(); waiting_.pop_front()) {
    if (explained(waiting_.front(), timeline)) block_.push_back(waiting_.front());
  }
  const bool full = !block_.empty() && timeline.reached() - block_.front().time >= kBlock;
  if (full || sensor_ != Sensor::ring || timeline.pieces().size() > kMostPieces) flush(timeline);
}

void PowerFit::flush(const Timeline& timeline) {
  if (sensor_ != Sensor::ring) {
    for (const PowerPoint& point : block_) observe_slow(point, timeline);
  } else if (!block_.empty()) {
    std::vector<Terms> levels;
    levels.reserve(block_.size());
    for (const PowerPoint& point : block_) levels.push_back(level_at(point, timeline));
    const RingVariables variables{power_variable::ring_lag, power_variable::first_ring_shape,
                                  power_variable::first_slot};
    ring_.observe({block_, response_, ring_period_, timeline, slots_, uneven_}, levels, variables,
                  regression_);
  }
  block_.clear();
}

}  // namespace gpuscope
