#include "sources/logs/log_parser.h"
#include "sources/logs/meter_rows.h"
#include "sources/meter/meter_device.h"

namespace gpuscope {
namespace {

/// With nothing else known of the machine, the meter's power is the device's.
class MeterLog : public LogParser {
 public:
  explicit MeterLog(const LogOptions& options) : rows_(options, false) {}

  std::string name() const override { return "power meter"; }
  bool periodic() const override { return false; }
  std::string why_empty() const override {
    return "it is not from tegrastats, nvidia-smi or dcgmi, and as a meter's log, " + rows_.problem();
  }

  bool parse(const Line& line, LogSink& sink) override {
    if (rows_.read_header(line.text)) return true;
    const std::optional<MeterRow> row = rows_.read_row(line);
    if (!row || !sink.begin_sweep(row->stamp)) return false;
    if (devices_.empty()) {
      sink.batch().add(Device{.kind = DeviceKind::integrated, .name = "Metered device"});
      sink.batch().add(Note{0, NoteKind::absent, "", "a meter's log has only power"});
      devices_ = add_meter({}, sink.batch());
    }
    for (const int device : devices_)
      sink.batch().add(PowerReading{sink.sweep(), device, Sensor::meter, row->watts});
    return true;
  }

 private:
  MeterRows rows_;
  std::vector<int> devices_;
};

}  // namespace

std::unique_ptr<LogParser> meter_parser(const LogOptions& options) {
  return std::make_unique<MeterLog>(options);
}

}  // namespace gpuscope
