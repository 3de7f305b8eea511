#include "sources/logs/log_sink.h"

#include "util/error.h"

namespace gpuscope {
namespace {

constexpr size_t kSweepsInBatch = 2048;
constexpr size_t kMostGauges = 4096;
// Analysis steps over a hole in the readings only if it lies between batches.
constexpr Nanos kHole = 30 * kSecond;

template <class T>
concept Reading = std::is_same_v<T, PowerReading> || std::is_same_v<T, EnergyReading> ||
    std::is_same_v<T, StateReading> || std::is_same_v<T, Gauge>;

}  // namespace

LogSink::LogSink(RowClock clock, int gauge_stride, Deliver deliver)
    : clock_(std::move(clock)), gauge_stride_(gauge_stride), deliver_(std::move(deliver)) {}

bool LogSink::begin_sweep(std::optional<Stamp> stamp) {
  if (!origin_) origin_ = stamp.value_or(Stamp{}), stamped_ = stamp.has_value();
  if (stamped_ && (!stamp || stamp->dated != origin_->dated)) return false;
  if (stamps_.size() % gauge_stride_ == 0) store_gauges();
  if (stamps_.size() == kSweepsInBatch) flush();
  stamps_.push_back(stamp.value_or(Stamp{}).time);
  return true;
}

size_t LogSink::gauge(int device, const std::string& name) {
  const auto [entry, added] = gauge_handles_.try_emplace({device, name}, gauges_.size());
  if (added) gauges_.push_back({0, device, name, 0}), gauge_counts_.push_back(0);
  if (gauges_.size() > kMostGauges) throw Error("it has over 4096 different fields");
  return entry->second;
}

void LogSink::store_gauges() {
  for (size_t i = 0; i < gauges_.size(); ++i) {
    if (gauge_counts_[i] == 0) continue;
    Gauge& sum = gauges_[i];
    batch_.add(Gauge{sweep(), sum.device, sum.name, sum.value / gauge_counts_[i]});
    sum.value = gauge_counts_[i] = 0;
  }
}

void LogSink::add_start(Nanos first_row) {
  const Nanos start = first_row - margin();
  batch_.add(Session{.mode = Mode::import, .period = clock_.period()});
  batch_.add(
      Event{start, EventKind::start, origin_->dated ? std::optional(origin_->time + start) : std::nullopt});
}

// Facts go with the first part, and readings with the part that their time is in.
void LogSink::deliver_until(Nanos time) {
  Batch part;
  batch_.for_each_list([&]<class T>(std::vector<T>& list) {
    auto end = list.end();
    if constexpr (Reading<T>) end = std::ranges::upper_bound(list, time, {}, &T::time);
    if constexpr (std::is_same_v<T, ActivityReading>)
      end = std::ranges::upper_bound(list, time + clock_.period() / 2, {}, &T::end);
    part.all<T>().assign(std::make_move_iterator(list.begin()), std::make_move_iterator(end));
    list.erase(list.begin(), end);
  });
  part.mark = time;
  deliver_(part);
}

void LogSink::flush() {
  store_gauges();
  std::vector<Nanos> times = stamped_ ? clock_.place(std::move(stamps_)) : clock_.count(stamps_.size());
  stamps_.clear();
  if (origin_->dated) {
    for (Nanos& time : times) time -= origin_->time;
  }
  if (!last_time_) add_start(times.front());
  const Nanos period = clock_.period();
  batch_.for_each_list([&]<class T>(std::vector<T>& list) {
    if constexpr (Reading<T>) {
      for (T& reading : list) reading.time = times[reading.time];
    }
  });
  for (ActivityReading& reading : batch_.all<ActivityReading>()) {
    const Nanos time = times[reading.end];
    const Nanos before = reading.end > 0 ? times[reading.end - 1] : last_time_.value_or(time - period);
    reading.start = (time - before > 3 * period ? time - period : before) + period / 2;
    reading.end = time + period / 2;
  }
  for (size_t i = 0; i < times.size(); ++i) {
    if (i + 1 == times.size() || times[i + 1] - times[i] > kHole) deliver_until(times[i]);
  }
  last_time_ = times.back();
}

void LogSink::finish() {
  flush();
  const Nanos end = *last_time_ + margin();
  if (clock_.steps_back() > 0) batch_.add(Loss{"clock_steps", clock_.steps_back()});
  batch_.add(Event{end, EventKind::end, std::nullopt});
  deliver_until(end);
}

}  // namespace gpuscope
