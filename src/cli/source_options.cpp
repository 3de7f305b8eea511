#include "cli/source_options.h"

#include "sources/counters/counter_source.h"
#include "sources/meter/meter_link.h"
#include "sources/sysfs.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr double kMostWatts = 1e6;

/// Runs `action` once an option has taken its value.
void then(Option& option, const std::function<void(const std::string&)>& action) {
  option.take = [take = option.take, action](const std::string& text) { take(text), action(text); };
}

void declare_counters(Options& options, SourceOptions& sources, Nanos usual) {
  options.add({"--counters", "",
               "Sample hardware counters: tensor and CUDA-core use from Turing on. Needs counter permission, "
               "and adds power",
               [&sources, usual](const std::string&) {
                 sources.counter_period = sources.counter_period.value_or(usual);
               }});
  then(options.duration("--counter-period", sources.counter_period, kShortestCounterPeriod,
                        "Time between counter samples, 100us to 100ms; implies --counters"),
       [&sources](const std::string&) {
         if (sources.counter_period > kLongestCounterPeriod)
           throw UsageError("--counter-period must be at most 100ms");
       });
}

void declare_meter_columns(Options& options, LogOptions& log) {
  options.text("--power-column", "COLUMN", log.power_column,
               "A meter's column of power or current: its name, or its number from 1");
  options.choice("--unit", {"W", "mW", "uW", "kW", "A", "mA", "uA"}, log.unit,
                 "The unit of a meter's readings if it names none; W by default, or A with --volts");
  options.number("--volts", "VOLTS", log.volts, 1e-3, 1e4,
                 "The supply's voltage, for a meter that reads current");
  options.choice("--decimal-mark", {"point", "comma"}, log.decimal_mark,
                 "For numbers such as 1,234 that could be read either way");
}

void declare_by_eye(Options& options, ReadByEye& by_eye) {
  declare_idle_watts(options, by_eye.idle_w);
  options.number("--load-watts", "WATTS", by_eye.load_w, 0, kMostWatts,
                 "What a bench supply showed during the run; needs --idle-watts");
}

}  // namespace

void declare_idle_watts(Options& options, Maybe& watts) {
  options.number("--idle-watts", "WATTS", watts, 0, kMostWatts,
                 "What the board draws with nothing running, if you know");
}

void declare_sources(Options& options, SourceOptions& sources, std::optional<Nanos> counter_period) {
  if (counter_period) declare_counters(options, sources, *counter_period);
  options.flag("--no-gpm", sources.gpm, "Do not read GPM, the activity metrics of Hopper and later cards",
               false);
  then(options.text("--sysroot", "DIR", sources.root,
                    "Read /sys, /proc and /etc under DIR, such as a container's mount of its host"),
       [](const std::string& root) {
         if (!path_exists(root + "/.")) throw UsageError(format("--sysroot {}: {}", root, errno_text()));
       });
  options.add(
      {"--meter", "SOURCE", "Read a power meter: a serial device, a pipe, a growing log or a hwmon file",
       [&sources](const std::string& path) { sources.meter.link = std::make_shared<MeterLink>(path); }});
  declare_meter_columns(options, sources.meter.format);
  declare_by_eye(options, sources.meter.by_eye);
}

void declare_log_format(Options& options, LogOptions& log) {
  options.text("--time-column", "COLUMN", log.time_column,
               "A meter's column of times: its name, or its number from 1");
  declare_meter_columns(options, log);
  options.choice("--date-order", {"dmy", "mdy"}, log.date_order,
                 "For dates such as 01/02/2024 that could be read either way");
  options.duration(log.interval_option, log.interval, kMicrosecond,
                   "The time between a log's rows, if its stamps do not tell");
}

void declare_meter_log(Options& options, MeterLogOptions& meter) {
  options.text("--meter", "LOG", meter.path, "Join a power meter's log to the recording");
  options.duration("--offset", meter.offset, -kNever,
                   "Add this to the log's times. A log with no dates counts from the start of the run");
  options.choice(
      "--align", {"auto", "stamps", "activity"}, meter.align,
      "Line the clocks up by the log's stamps, or by matching power to GPU activity. auto takes the "
      "stamps unless the power clearly disagrees");
  meter.format.interval_option = "--meter-interval";
  declare_log_format(options, meter.format);
  declare_by_eye(options, meter.by_eye);
}

}  // namespace gpuscope
