#include "sources/meter/meter_source.h"

#include "sources/meter/meter_link.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Results wait this long for a meter's next reading. After that, the silence is a gap.
constexpr Nanos kPatience = 2500 * kMillisecond;

class MeterSource : public Source {
 public:
  MeterSource(MeterOptions options, Batch& facts)
      : options_(std::move(options)), devices_(add_meter(options_.by_eye, facts)) {
    explain("the meter sent no reading in this time", facts);
  }

  std::string name() const override { return "the meter"; }
  int device() const override { return kMeterDomain; }

  void poll(Batch& batch, Occasion /*occasion*/) override {
    const Nanos time = now();
    const std::optional<Nanos> since = std::exchange(polled_, time);
    if (const Maybe steady = options_.by_eye.load_w) return add(time, *steady, batch);

    const MeterLink::Readings readings = options_.link->read(options_.format);
    if (readings.skipped > 0) batch.add(Loss{"skipped_meter_lines", readings.skipped});
    if (!readings.problem.empty() && !read_) explain("the meter gave no reading: " + readings.problem, batch);
    // Lines are spaced evenly over the time that they arrived in. Those from before the first poll have none.
    const auto count = std::ssize(readings.watts);
    for (int i = 0; i < count && (since || readings.present); ++i)
      add(readings.present ? time : *since + (time - *since) * (2 * i + 1) / (2 * count), readings.watts[i],
          batch);
    if (read_) batch.mark = std::min(batch.mark, std::max(*read_, time - kPatience));
  }

 private:
  void add(Nanos time, double watts, Batch& batch) {
    for (const int device : devices_) batch.add(PowerReading{time, device, Sensor::meter, watts});
    read_ = time;
  }

  void explain(const std::string& reason, Batch& batch) const {
    for (const int device : devices_) batch.add(Note{device, NoteKind::absent, "power_w", reason});
  }

  MeterOptions options_;
  std::vector<int> devices_;
  std::optional<Nanos> polled_;
  std::optional<Nanos> read_;
};

}  // namespace

std::unique_ptr<Source> open_meter(const MeterOptions& options, Batch& facts) {
  options.by_eye.check(options.link != nullptr);
  if (options.link || options.by_eye.load_w) return std::make_unique<MeterSource>(options, facts);
  add_given_idle(options.by_eye.idle_w, facts);
  return nullptr;
}

}  // namespace gpuscope
