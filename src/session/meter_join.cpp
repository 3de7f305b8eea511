#include "session/meter_join.h"

#include <utility>

#include "recording/reader.h"
#include "sources/logs/import.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// How much of the log before the run shows the idle level. Further back it may hold other work.
constexpr Nanos kBaseline = 2 * kSecond;
// Faster readings are averaged, so that a long log from a fast meter fits in memory.
constexpr Nanos kFinest = 10 * kMillisecond;
constexpr size_t kMostReadings = 20'000'000;
constexpr size_t kMostSteps = 1 << 20;

struct Run {
  Nanos start = kNever;
  std::optional<Nanos> wall_start;
  RunShape shape;
};

void add_activity(const ActivityReading& reading, Run& run) {
  RunShape& shape = run.shape;
  const Maybe busy = reading.shares[Share::busy];
  if (!busy || reading.end <= run.start) return;
  const auto steps = static_cast<size_t>(
      std::min<Nanos>(kMostSteps, (reading.end - run.start + shape.step / 2) / shape.step));
  shape.busy.resize(std::max(shape.busy.size(), steps));
  // The busiest of the GPUs, and of a GPU's sources.
  for (size_t i = std::max<Nanos>(0, reading.start - run.start + shape.step / 2) / shape.step; i < steps; ++i)
    shape.busy[i] = std::max(shape.busy[i], *busy);
}

Run scan_run(const std::string& path) {
  Run run;
  std::optional<Nanos> end;
  Nanos mark = 0;
  RecordingReader reader(path);
  for (Batch batch; reader.next(batch); mark = std::max(mark, batch.mark)) {
    if (std::ranges::count(batch.all<Device>(), kMeterDomain, &Device::id) > 0)
      throw Error(format("{} already has a meter's readings", path));
    for (const Event& event : batch.all<Event>()) {
      if (event.kind == EventKind::start) run.start = event.time, run.wall_start = event.value;
      if (event.kind == EventKind::end) end = event.time;
    }
    for (const ActivityReading& reading : batch.all<ActivityReading>()) add_activity(reading, run);
  }
  run.shape.length = end.value_or(mark) - run.start;
  if (run.shape.length <= 0) throw Error(format("{} holds no run to join a meter to", path));
  return run;
}

struct MeterLog {
  std::vector<PowerPoint> readings;  // Since 1970 if the log has dates.
  bool dated = false;
  Nanos period = 0;
  int64_t skipped = 0;
};

MeterLog read_meter_log(const MeterLogOptions& options, const Run& run) {
  MeterLog log;
  LogOptions format = options.format;
  format.day = run.wall_start;
  Nanos shift = 0, group_start = -kNever;
  int group = 0;
  const auto take = [&](const Batch& batch) {
    for (const Session& session : batch.all<Session>()) log.period = session.period;
    for (const Event& event : batch.all<Event>()) {
      if (event.kind == EventKind::start && event.value) log.dated = true, shift = *event.value - event.time;
    }
    for (const PowerReading& reading : batch.all<PowerReading>()) {
      if (reading.device != kMeterDomain) continue;
      const Nanos time = reading.time + shift;
      if (time - group_start >= kFinest) log.readings.push_back({time, 0}), group_start = time, group = 0;
      PowerPoint& mean = log.readings.back();
      ++group;
      mean = {mean.time + (time - mean.time) / group, mean.watts + (reading.watts - mean.watts) / group};
    }
    if (log.readings.size() > kMostReadings)
      throw Error("it has over 20 million readings; cut it down to the run");
  };
  log.skipped = import_log(open_log(options.path), LogKind::meter, format, take).skipped;
  return log;
}

Alignment line_up(const MeterLogOptions& options, const MeterLog& log, const Run& run) {
  const std::optional<Nanos> by_stamps = log.dated ? run.wall_start : std::nullopt;
  // With dates on one side only, the log's first row is where its own time begins.
  const Nanos unshifted = by_stamps.value_or(log.dated ? log.readings.front().time : 0);
  if (options.offset)
    return {unshifted - *options.offset, format("--offset {:g}", to_seconds(*options.offset))};
  Result<Alignment> found =
      align(run.shape, log.readings, by_stamps, from_name<Align>(options.align).value_or(Align::automatic));
  if (!found) throw Error(found.error());
  if (found->run_start != unshifted)
    found->method += format(", the same as --offset {:.2f}", to_seconds(unshifted - found->run_start));
  return *found;
}

}  // namespace

MeterJoin::MeterJoin(const std::string& recording, const MeterLogOptions& meter) : by_eye_(meter.by_eye) {
  by_eye_.check(!meter.path.empty());
  if (meter.path.empty() && !by_eye_.load_w) return;
  const Run run = scan_run(recording);
  if (by_eye_.load_w) {
    for (Nanos time = 0; time < run.shape.length + kSecond; time += kSecond / 2)
      readings_.push_back({run.start + time, *by_eye_.load_w});
    return;
  }
  try {
    const MeterLog log = read_meter_log(meter, run);
    const Alignment alignment = line_up(meter, log, run);
    const Nanos margin = kBaseline + 2 * log.period;
    for (const PowerPoint& reading : log.readings) {
      const Nanos since = reading.time - alignment.run_start;
      if (since >= -margin && since <= run.shape.length + margin)
        readings_.push_back({run.start + since, reading.watts});
    }
    if (readings_.empty()) throw Error("with that --offset it does not cover the run");
    alignment_ = "lined up by " + alignment.method;
    skipped_ = log.skipped;
  } catch (const Error& error) {
    throw Error(format("cannot join {}: {}", meter.path, error.what()));
  }
}

void MeterJoin::add_to(Batch& batch) {
  if (std::exchange(first_, false)) {
    readings_.empty() ? add_given_idle(by_eye_.idle_w, batch) : void(devices_ = add_meter(by_eye_, batch));
    if (!alignment_.empty()) batch.add(Note{kNoDevice, NoteKind::info, "meter", alignment_});
    if (skipped_ > 0) batch.add(Loss{"skipped_meter_lines", skipped_});
  }
  // Analysis needs the readings on both sides of what it settles.
  constexpr size_t kAhead = 3;
  const bool ending = std::ranges::count(batch.all<Event>(), EventKind::end, &Event::kind) > 0;
  for (; given_ < readings_.size() &&
         (ending || given_ < kAhead || readings_[given_ - kAhead].time <= batch.mark);
       ++given_) {
    for (const int device : devices_)
      batch.add(PowerReading{readings_[given_].time, device, Sensor::meter, readings_[given_].watts});
  }
}

}  // namespace gpuscope
