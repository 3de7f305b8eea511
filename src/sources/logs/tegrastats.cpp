// tegrastats from R21 to R39. Fields come and go and share names, so each is known by its value's shape.

#include <utility>

#include "sources/jetson/rails.h"
#include "sources/jetson/readings.h"
#include "sources/logs/cells.h"
#include "sources/logs/log_parser.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int kGpu = 0;
constexpr double kMebibyte = 1 << 20;

/// The rest of a line.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  bool done() const { return at_ == end_; }
  bool at_blank() const { return done() || *at_ == ' ' || *at_ == '\t'; }
  void skip_blanks() {
    while (!done() && at_blank()) ++at_;
  }
  void skip_word() {
    while (!at_blank()) ++at_;
  }
  bool take(char c) { return !done() && *at_ == c && (++at_, true); }
  bool take(std::string_view text) {
    return std::string_view(at_, end_).starts_with(text) && (at_ += text.size(), true);
  }
  /// Up to a blank or an "@".
  std::string_view name() {
    const char* start = at_;
    while (!at_blank() && *at_ != '@') ++at_;
    return {start, at_};
  }
  /// Plain decimals are all that tegrastats prints, and most of an import's time.
  Maybe number() {
    const char* start = at_;
    const double sign = take('-') ? -1 : 1;
    int64_t digits = 0, scale = 1;
    int count = 0;
    for (; !done() && is_digit(*at_) && count < 12; ++count) digits = 10 * digits + (*at_++ - '0');
    if (count == 0) return at_ = start, std::nullopt;
    if (!take('.')) return sign * digits;
    for (; !done() && is_digit(*at_) && count < 18; ++count, scale *= 10)
      digits = 10 * digits + (*at_++ - '0');
    return sign * digits / scale;
  }

 private:
  const char* at_;
  const char* end_;
};

using Named = std::pair<std::string_view, double>;

/// One line's values.
struct Row {
  double used_mb = 0, total_mb = 0;
  Maybe gpu_load, emc_load, emc_mhz;
  Average gpu_mhz, cpu_load;
  std::vector<std::pair<int, double>> cpu_mhz;
  std::vector<Named> temperatures, rails_mw;
  int fields = 0;

  void reset() {
    gpu_load = emc_load = emc_mhz = std::nullopt;
    gpu_mhz = cpu_load = {};
    cpu_mhz.clear(), temperatures.clear(), rails_mw.clear();
    fields = 0;
  }
};

// "[5%@729,off]", or the older "[5%,off]@729".
bool read_cpus(Cursor& in, Row& row) {
  for (int core = 0; core == 0 || (core < 256 && in.take(',')); ++core) {
    in.skip_blanks();
    if (in.take("off")) continue;
    const Maybe load = in.number();
    if (!load || !in.take('%')) return false;
    row.cpu_load.add(*load / 100);
    row.cpu_mhz.emplace_back(core, in.take('@') ? in.number().value_or(0) : 0);
  }
  if (!in.take(']')) return false;
  if (const Maybe shared = in.take('@') ? in.number() : std::nullopt) {
    for (auto& [core, mhz] : row.cpu_mhz) mhz = *shared;
  }
  return true;
}

// "5%", "5%@306", "@306" or "5%@[306,0]", after any first number. A clock of 0 is a unit that is off.
bool read_engine(std::string_view name, Maybe percent, Cursor& in, Row& row) {
  if (percent) in.skip_blanks();
  if (percent && (!in.take('%') || *percent < 0)) return false;
  Average clock;
  if (in.take('@')) {
    const bool list = in.take('[');
    do {
      if (const Maybe mhz = in.number(); mhz > 0) clock.add(*mhz);
    } while (list && in.take(','));
    if (list && !in.take(']')) return false;
  }
  const Maybe load = percent ? Maybe(std::min(1.0, *percent / 100)) : std::nullopt;
  if (name == "EMC" || name == "EMC_FREQ") row.emc_load = load, row.emc_mhz = clock.value();
  if (name == "GR3D" || name == "GR3D_FREQ" || name == "GR3D2_FREQ") {  // GR3D2 is the same GPU's other half.
    row.gpu_load = std::max(row.gpu_load, load);
    if (const Maybe mhz = clock.value()) row.gpu_mhz.add(*mhz);
  }
  return in.at_blank();
}

// Leaves `in` as it was if what follows the name is no value.
bool read_value(std::string_view name, Cursor& rest, Row& row) {
  Cursor in = rest;
  bool read = false;
  if (in.take('@')) {
    const Maybe celsius = in.number();
    read = celsius && in.take('C');
    if (read) row.temperatures.emplace_back(name, *celsius);
  } else if (in.skip_blanks(); in.take('[')) {
    read = read_cpus(in, row);
  } else if (const Maybe first = in.number(); first && (in.take("mW/") || in.take('/'))) {
    // The second value is the mean since tegrastats started. Sizes such as SWAP's end in another unit.
    read = in.number() && (in.at_blank() || in.take("mW") || in.take('/'));
    if (read) row.rails_mw.emplace_back(name, *first);
  } else if (name.starts_with("GR3D") || name.starts_with("EMC")) {
    read = read_engine(name, first, in, row);
  }
  if (read) rest = in;
  return read;
}

/// Where "RAM used/totalMB" starts, which every line has.
size_t find_memory(std::string_view line, Row& row) {
  const size_t at = line.find("RAM ");
  if (at == npos) return npos;
  Cursor in(line.substr(at + 4));
  in.skip_blanks();
  const Maybe used = in.number();
  const Maybe total = in.take('/') ? in.number() : std::nullopt;
  if (!used || !total || !in.take("MB")) return npos;
  row.used_mb = *used, row.total_mb = *total;
  return at;
}

/// Returns what precedes the fields, or nothing if the line is not tegrastats'.
std::optional<std::string_view> read_row(std::string_view line, Row& row) {
  const size_t start = find_memory(line, row);
  if (start == npos) return std::nullopt;
  row.reset();
  for (Cursor in(line.substr(start)); !in.done(); in.skip_word(), in.skip_blanks()) {
    const std::string_view name = in.name();
    if (name.ends_with("RAM") && name != "IRAM" && row.fields > 0)
      return std::nullopt;  // Two lines run together.
    if (!name.empty() && read_value(name, in, row)) ++row.fields;
  }
  return row.fields > 0 ? std::optional(line.substr(0, start)) : std::nullopt;
}

class Tegrastats : public LogParser {
 public:
  Tegrastats(const Preview& preview, const LogOptions& options) : stamps_(options) {
    stamps_.assume_month_first();
    const StampReader unused = stamps_;
    int stamped = 0;
    for (const std::string& line : preview) {
      const std::optional<std::string_view> prefix = read_row(line, row_);
      if (!prefix) continue;
      stamped += stamp(*prefix) ? 1 : -1;
      for (const auto& [name, milliwatts] : row_.rails_mw) add_rail({std::string(name)}, found_);
    }
    stamped_ = stamped > 0;
    stamps_ = unused;
  }

  std::string name() const override { return "tegrastats"; }

  bool parse(const Line& line, LogSink& sink) override {
    const std::optional<std::string_view> prefix = read_row(line.text, row_);
    if (!prefix || is_cut(line)) return false;
    const std::optional<Stamp> time = stamped_ ? stamp(*prefix) : std::nullopt;
    if (time.has_value() != stamped_ || !sink.begin_sweep(time)) return false;
    if (!std::exchange(introduced_, true)) introduce(sink);
    add_power(sink);
    add_readings(sink);
    return true;
  }

 private:
  // A last line with no line end is whole if it has as many fields as the one before, and ends alike.
  bool is_cut(const Line& line) {
    const char last = trim(line.text).back();
    const auto [fields, ending] = std::exchange(shape_, {row_.fields, is_digit(last) ? '0' : last});
    return !line.ended && fields > 0 &&
           (shape_.first < fields || (shape_.first == fields && shape_.second != ending));
  }

  // tegrastats' own, or one that a wrapper such as ts put there.
  std::optional<Stamp> stamp(std::string_view prefix) {
    const size_t first = prefix.find_first_not_of(" \t[\"");
    prefix = first == npos ? "" : prefix.substr(first, prefix.find_last_not_of(" \t]:,;|-\"") + 1 - first);
    if (const std::optional<Stamp> written = stamps_.read(prefix)) return written;
    const Maybe seconds = parse_number(prefix);
    const std::optional<Stamp> counted = seconds ? numeric_stamp(*seconds, std::nullopt) : std::nullopt;
    return counted && counted->dated ? counted : std::nullopt;
  }

  void introduce(LogSink& sink) {
    Device gpu{.id = kGpu, .kind = DeviceKind::integrated, .name = "Jetson"};
    gpu.memory_bytes = row_.total_mb * kMebibyte;
    rails_ = Rails(found_, gpu, sink.batch());
    sink.batch().add(gpu);
    add_emc_bound(kGpu, sink.batch());
    const std::string as_root = "; some releases print it only for root";
    for (const auto& [key, what] :
         {std::pair("activity.busy", "GPU load"), std::pair("activity.dram", "EMC load"),
          std::pair("clock_mhz", "GPU clock"), std::pair("temperature_c", "GPU temperature")}) {
      sink.batch().add(Note{kGpu, NoteKind::absent, key, format("the log has no {}{}", what, as_root)});
    }
    sink.batch().add(Note{kGpu, NoteKind::absent, "activity", "tegrastats does not print it"});
    if (found_.empty()) {
      sink.batch().add(Note{kGpu, NoteKind::absent, "power_w",
                            "the log has no rails: the board has no sensor, or tegrastats needed root"});
    }
    for (const BoardGauge gauge : every<BoardGauge>())
      gauges_[gauge] = sink.gauge(kGpu, std::string(name_of(gauge)));
  }

  void add_power(LogSink& sink) {
    for (const auto& [name, milliwatts] : row_.rails_mw) {
      if (!rails_.set(name, milliwatts / 1000) && is_rail(name) && !std::exchange(late_rail_, true))
        sink.batch().add(Loss{"rails_that_appeared_late"});
    }
    rails_.add_readings(sink.sweep(), sink.batch());
  }

  void add_readings(LogSink& sink) {
    StateReading state{.time = sink.sweep(), .device = kGpu};
    state.memory_used_bytes = row_.used_mb * kMebibyte;
    state.clock_mhz = row_.gpu_mhz.value();
    state.memory_clock_mhz = row_.emc_mhz;
    zones_.resize(std::max(zones_.size(), row_.temperatures.size()));
    for (size_t i = 0; i < row_.temperatures.size(); ++i) {
      const auto& [name, celsius] = row_.temperatures[i];
      Zone& zone = zones_[i];
      if (zone.name != name) {
        const std::string gauge = zone_gauge(name);
        zone = {std::string(name), sink.gauge(kGpu, gauge), !gauge.empty(), gauge == kGpuZoneGauge};
      }
      if (!zone.measured || !is_temperature(celsius)) continue;
      zone.gpu ? void(state.temperature_c = celsius) : sink.add_gauge(zone.gauge, celsius);
    }
    sink.batch().add(state);

    if (row_.gpu_load || row_.emc_load) {
      ActivityReading activity{sink.sweep(), sink.sweep(), kGpu, ActivitySource::sysfs, {}};
      activity.shares[Share::busy] = row_.gpu_load;
      activity.shares[Share::dram] = row_.emc_load;
      sink.batch().add(activity);
    }
    Average cpu_mhz;
    for (const auto& [core, mhz] : row_.cpu_mhz) {
      while (cores_.size() <= static_cast<size_t>(core))
        cores_.push_back(sink.gauge(kGpu, core_gauge(cores_.size(), "clock_mhz")));
      if (mhz > 0) cpu_mhz.add(mhz), sink.add_gauge(cores_[core], mhz);
    }
    const auto add = [&](BoardGauge gauge, Maybe value) {
      if (value) sink.add_gauge(gauges_[gauge], *value);
    };
    add(BoardGauge::emc_load, row_.emc_load);
    add(BoardGauge::cpu_load, row_.cpu_load.value());
    add(BoardGauge::cpu_clock_mhz, cpu_mhz.value());
    if (!row_.cpu_mhz.empty()) add(BoardGauge::cpu_cores_online, row_.cpu_mhz.size());
  }

  /// The zone that was last seen at one place in the line.
  struct Zone {
    std::string name;
    size_t gauge = 0;
    bool measured = false;
    bool gpu = false;
  };

  StampReader stamps_;
  std::vector<Rail> found_;
  Row row_;
  std::pair<int, char> shape_;
  bool stamped_ = false;  // Most lines are.
  bool introduced_ = false;
  bool late_rail_ = false;
  Rails rails_;
  EnumMap<BoardGauge, size_t> gauges_;
  std::vector<size_t> cores_;
  std::vector<Zone> zones_;
};

}  // namespace

std::unique_ptr<LogParser> tegrastats_parser(const Preview& preview, const LogOptions& options) {
  Row row;
  const auto is_row = [&](const std::string& line) { return read_row(line, row).has_value(); };
  return std::ranges::any_of(preview, is_row) ? std::make_unique<Tegrastats>(preview, options) : nullptr;
}

}  // namespace gpuscope
