// Logs with a row for each GPU and moment: nvidia-smi --format=csv, nvidia-smi dmon and dcgmi dmon.

#include <cmath>
#include <set>

#include "sources/logs/gpu_rows.h"
#include "sources/logs/log_parser.h"
#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kMostGpusInSweep = 16;
constexpr Nanos kLongestInSweep = 200 * kMillisecond;
constexpr int kMostGpus = 200;  // MIG instances are numbered from here, and compute instances after them.

/// A quantile of the time from the row before to every `stride`th row.
Nanos step_quantile(const std::vector<GpuRow>& rows, size_t first, size_t stride, double quantile) {
  std::vector<Nanos> steps;
  for (size_t i = first; i < rows.size(); i += stride)
    steps.push_back(rows[i].stamp.value_or(Stamp{}).time - rows[i - 1].stamp.value_or(Stamp{}).time);
  std::ranges::sort(steps);
  return steps[static_cast<size_t>(quantile * steps.size())];
}

// The rows of one sweep are milliseconds apart, and sweeps much more.
int gpus_by_stamps(const std::vector<GpuRow>& rows) {
  for (size_t gpus = 2; gpus <= kMostGpusInSweep && gpus < rows.size(); ++gpus) {
    Nanos within = 0;
    for (size_t place = 1; place < gpus; ++place)
      within = std::max(within, step_quantile(rows, place, gpus, 0.5));
    if (within < kLongestInSweep && step_quantile(rows, gpus, gpus, 0.2) > 3 * within) return gpus;
  }
  return 1;
}

// A script that calls nvidia-smi again and again gets a header before each sweep.
int gpus_by_headers(std::vector<size_t> rows_under) {
  std::erase(rows_under, 0);
  if (rows_under.size() < 2 || rows_under[0] > kMostGpusInSweep || rows_under.back() > rows_under[0])
    return 1;
  rows_under.pop_back();  // It may be cut short.
  return std::ranges::count(rows_under, rows_under[0]) == std::ssize(rows_under) ? rows_under[0] : 1;
}

class GpuTable : public LogParser {
 public:
  GpuTable(const LogOptions& options, Dialect dialect, int gpus)
      : rows_(options), dialect_(dialect), gpus_(gpus) {}

  std::string name() const override { return std::string(name_of(dialect_)); }
  bool periodic() const override { return dialect_ != Dialect::smi_csv; }
  std::string why_empty() const override { return "no row fits its header"; }

  bool parse(const Line& line, LogSink& sink) override {
    if (rows_.read_header(line.text)) return regain_turn(), true;
    const std::optional<GpuRow> row = rows_.read_row(line);
    keep_turn(line, row);
    const std::optional<int> device = row ? identify(*row) : std::nullopt;
    if (!device) return false;
    if (in_sweep_.empty() || in_sweep_.contains(*device)) {
      if (!sink.begin_sweep(row->stamp)) return false;
      in_sweep_.clear();
    }
    in_sweep_.insert(*device);
    if (introduced_.insert(*device).second) introduce(*row, *device, sink.batch());
    add_readings(*row, *device, sink);
    return true;
  }

 private:
  // With nothing to name a GPU by, rows take turns. A damaged row has one too; in case that was guessed
  // wrongly, the count starts anew at the next header or pause.
  void keep_turn(const Line& line, const std::optional<GpuRow>& row) {
    if (!row) {
      unsure_ = true;
      if (!in_sweep_.empty() && separator_of(line.text) != ' ' && is_digit(trim(line.text)[0])) ++turn_;
    } else if (row->stamp) {
      if (row->stamp->time - last_stamp_ > kLongestInSweep) regain_turn();
      last_stamp_ = row->stamp->time;
    }
  }

  void regain_turn() {
    if (unsure_) turn_ = 0;
    unsure_ = false;
  }

  std::optional<int> identify(const GpuRow& row) {
    if (rows_.has(Field::index)) {
      const Maybe index = parse_number(row.text(Field::index));
      if (!index || *index < 0 || *index >= kMostGpus) return std::nullopt;
      return static_cast<int>(*index) + (row.entity.empty()      ? 0
                                         : row.entity == "GPU-I" ? kMostGpus
                                                                 : 2 * kMostGpus);
    }
    const std::string key = row.text(Field::uuid) + row.text(Field::bus_id);
    if (key.empty()) return static_cast<int>(turn_++ % gpus_);
    if (by_key_.size() >= kMostGpus) return std::nullopt;
    return by_key_.try_emplace(key, by_key_.size()).first->second;
  }

  void introduce(const GpuRow& row, int id, Batch& batch) const {
    Device device{.id = id, .name = row.text(Field::name), .uuid = row.text(Field::uuid)};
    device.mig = !row.entity.empty();
    if (device.name.empty()) device.name = device.mig ? row.entity + ' ' + row.text(Field::index) : "unnamed";
    device.pci_bus_id = row.text(Field::bus_id);
    device.scope = "board";
    device.driver = row.text(Field::driver);
    device.compute_capability = row.number(Field::capability);
    device.memory_bytes = row.number(Field::memory_total);
    device.power_limit_w = row.number(Field::power_limit);
    device.max_clock_mhz = row.number(Field::max_clock);
    batch.add(device);
    batch.add(Note{id, NoteKind::absent, "", "the log has no value for it"});
  }

  void add_readings(const GpuRow& row, int device, LogSink& sink) const {
    Batch& batch = sink.batch();
    const Nanos time = sink.sweep();
    if (const Maybe instant = row.number(Field::power_instant)) {
      batch.add(PowerReading{time, device, Sensor::instant, *instant});
    } else if (const Maybe average = row.number(Field::power_average)) {
      batch.add(PowerReading{time, device, Sensor::average, *average});
    }
    if (const Maybe joules = row.number(Field::energy_j); joules && *joules < 1e12)
      batch.add(EnergyReading{time, device, std::llround(*joules * 1e6)});
    if (std::ranges::any_of(row.shares.values, &Maybe::has_value)) {
      const ActivitySource source =
          dialect_ == Dialect::dcgm ? ActivitySource::dcgm : ActivitySource::utilization;
      batch.add(ActivityReading{time, time, device, source, row.shares});
    }
    StateReading state{time,
                       device,
                       row.number(Field::memory_used),
                       row.number(Field::clock),
                       row.number(Field::memory_clock),
                       row.number(Field::temperature),
                       std::max(row.number(Field::encoder), row.number(Field::decoder))};
    if (const std::string& bits = row.text(Field::throttle); bits.starts_with("0x"))
      state.throttle = std::strtoll(bits.c_str(), nullptr, 16);
    batch.add(state);
    for (const auto& [name, value] : row.gauges) sink.add_gauge(sink.gauge(device, name), value);
  }

  GpuRows rows_;
  Dialect dialect_;
  int gpus_;
  int64_t turn_ = 0;
  bool unsure_ = false;
  Nanos last_stamp_ = 0;
  std::map<std::string, int> by_key_;
  std::set<int> in_sweep_;
  std::set<int> introduced_;
};

bool looks_like_smi_row(const std::string& line) {
  return line.find(", ") != std::string::npos &&
         std::ranges::any_of(std::array{"[N/A]", "[Not Supported]", " MiB", " %,", ", P0", ", P2", ", P8"},
                             [&](const char* sign) { return line.find(sign) != std::string::npos; });
}

}  // namespace

std::unique_ptr<LogParser> gpu_table_parser(const Preview& preview, const LogOptions& options) {
  GpuRows reader(options);
  std::vector<GpuRow> rows;
  std::vector<size_t> rows_under;  // Each header.
  for (const std::string& line : preview) {
    std::optional<GpuRow> row = reader.read_header(line) ? std::nullopt : reader.read_row({line});
    rows_under.resize(reader.headers() + 1);
    if (row) rows.push_back(std::move(*row)), ++rows_under.back();
  }
  const std::optional<Dialect> dialect = reader.dialect();
  if (!dialect && std::ranges::any_of(preview, looks_like_smi_row))
    throw Error("it looks like nvidia-smi's CSV with no header; give --columns with the --query-gpu list");
  if (!dialect) return nullptr;
  if (reader.has(Field::index) || reader.has(Field::uuid) || reader.has(Field::bus_id))
    return std::make_unique<GpuTable>(options, *dialect, 1);

  int gpus = options.gpus;
  if (gpus == 0) gpus = reader.has(Field::time) ? gpus_by_stamps(rows) : gpus_by_headers(rows_under);
  for (size_t i = gpus; options.gpus == 0 && i < rows.size(); ++i) {
    const GpuRow& earlier = rows[i - gpus];
    if (rows[i].text(Field::name) != earlier.text(Field::name) ||
        rows[i].number(Field::memory_total).value_or(0) != earlier.number(Field::memory_total).value_or(0)) {
      throw Error("its rows are of several GPUs, with no index column; give --gpus with their number");
    }
  }
  return std::make_unique<GpuTable>(options, *dialect, gpus);
}

}  // namespace gpuscope
