#pragma once

// Raw readings, as sources give them and recordings store them. Each struct is one table of the
// recording, and `columns` names its columns; docs/recording.md describes them for users.

#include <cstdint>
#include <string>

#include "samples/catalogue.h"
#include "util/clock.h"

namespace gpuscope {

constexpr int kNoDevice = -1;

enum class Mode { run, attach, watch, import };
constexpr auto names(Mode) { return name_list("run", "attach", "watch", "import"); }

/// What was measured, and where. The first batch has exactly one.
struct Session {
  static constexpr const char* kTable = "session";
  Mode mode = Mode::watch;
  std::string command;
  std::string host;
  std::string boot_id;
  std::string version;
  Nanos period = 0;  ///< The usual time between polls, or between a log's rows.
  bool pid_namespace = false;

  /// Whether some processes are the measured ones, and the rest are others.
  bool has_program() const { return mode == Mode::run || mode == Mode::attach; }

  static void columns(auto& s, auto&& f) {
    f("mode", s.mode), f("command", s.command), f("host", s.host), f("boot_id", s.boot_id);
    f("version", s.version), f("period_ns", s.period), f("pid_namespace", s.pid_namespace);
  }
};

/// `start` and `end` bound what is measured; earlier readings only serve as a baseline. The value of
/// `start` and `anchor` is the wall clock in nanoseconds since 1970, that of `end` the exit code.
enum class EventKind { start, end, anchor };
constexpr auto names(EventKind) { return name_list("start", "end", "anchor"); }

struct Event {
  static constexpr const char* kTable = "events";
  Nanos time = 0;
  EventKind kind = EventKind::start;
  std::optional<int64_t> value;

  static void columns(auto& s, auto&& f) { f("time_ns", s.time), f("kind", s.kind), f("value", s.value); }
};

/// A `gpu` has its own power sensor and process list. An `integrated` GPU's power is its whole board's,
/// CPU included. A `domain` only has power: a rail, a meter or a CPU package.
enum class DeviceKind { gpu, integrated, domain };
constexpr auto names(DeviceKind) { return name_list("gpu", "integrated", "domain"); }

/// Comes before any reading that refers to its `id`.
struct Device {
  static constexpr const char* kTable = "devices";
  int id = 0;  ///< For a GPU, the index that users see. Domains count from kFirstDomain.
  DeviceKind kind = DeviceKind::gpu;
  std::string name;
  std::string uuid;
  std::string pci_bus_id;
  std::string scope;     ///< What its power covers, such as "board", "module" or "whole host".
  std::string includes;  ///< Names of the domains inside this one, comma-separated.
  std::string driver;
  Maybe cuda_version;  ///< The newest that the driver runs, as 13000 for 13.0.
  Maybe compute_capability;
  Maybe sm_count;
  Maybe memory_bytes;
  Maybe power_limit_w;
  Maybe max_clock_mhz;
  Maybe minor_number;
  bool mig = false;
  bool exclusive = false;   ///< The compute mode admits one process, or none.
  Maybe power_step_w;       ///< The sensor's resolution, where it is coarse enough to matter.
  Maybe power_averaging_s;  ///< A rail sensor's time constant, if it is not the usual one.
  std::string setup;        ///< What its idle level depends on, such as a Jetson's power mode.

  static void columns(auto& s, auto&& f) {
    f("id", s.id), f("kind", s.kind), f("name", s.name), f("uuid", s.uuid), f("pci_bus_id", s.pci_bus_id);
    f("scope", s.scope), f("includes", s.includes), f("driver", s.driver), f("cuda_version", s.cuda_version);
    f("compute_capability", s.compute_capability), f("sm_count", s.sm_count);
    f("memory_bytes", s.memory_bytes), f("power_limit_w", s.power_limit_w);
    f("max_clock_mhz", s.max_clock_mhz), f("minor_number", s.minor_number), f("mig", s.mig);
    f("exclusive", s.exclusive), f("power_step_w", s.power_step_w);
    f("power_averaging_s", s.power_averaging_s), f("setup", s.setup);
  }
};

constexpr int kFirstDomain = 1000;

/// Power sensors, best first. analysis/sensor.h has their lags.
enum class Sensor { ring, meter, rail, instant, average };
constexpr auto names(Sensor) { return name_list("ring", "meter", "rail", "instant", "average"); }

struct PowerReading {
  static constexpr const char* kTable = "power";
  Nanos time = 0;
  int device = 0;
  Sensor sensor = Sensor::ring;
  double watts = 0;

  static void columns(auto& s, auto&& f) {
    f("time_ns", s.time), f("device", s.device), f("sensor", s.sensor), f("watts", s.watts);
  }
};

/// A running energy counter. A decrease is a reset.
struct EnergyReading {
  static constexpr const char* kTable = "energy";
  Nanos time = 0;
  int device = 0;
  int64_t microjoules = 0;

  static void columns(auto& s, auto&& f) {
    f("time_ns", s.time), f("device", s.device), f("microjoules", s.microjoules);
  }
};

/// Best first.
enum class ActivitySource { counters, gpm, dcgm, utilization, sysfs };
constexpr auto names(ActivitySource) { return name_list("counters", "gpm", "dcgm", "utilization", "sysfs"); }

/// Mean activity of the whole device from `start` to `end`. One source's readings do not overlap.
struct ActivityReading {
  static constexpr const char* kTable = "activity";
  Nanos start = 0;
  Nanos end = 0;
  int device = 0;
  ActivitySource source = ActivitySource::gpm;
  Activity shares;

  static void columns(auto& s, auto&& f) {
    f("start_ns", s.start), f("end_ns", s.end), f("device", s.device), f("source", s.source);
    for (const Share share : every<Share>()) {
      if (share != Share::cuda_cores) f(name_of(share).data(), s.shares[share]);
    }
  }
};

/// Bits of StateReading::throttle; the values are NVML's.
namespace throttle {
constexpr int64_t kPowerCap = 0x4;
constexpr int64_t kHardwareSlowdown = 0x8;
constexpr int64_t kHeat = 0x20 | 0x40;
constexpr int64_t kPowerBrake = 0x80;
}  // namespace throttle

/// A device's slowly changing values at one poll.
struct StateReading {
  static constexpr const char* kTable = "state";
  Nanos time = 0;
  int device = 0;
  Maybe memory_used_bytes;
  Maybe clock_mhz;
  Maybe memory_clock_mhz;
  Maybe temperature_c;
  Maybe video;  ///< Use of the busier of encoder and decoder, 0 to 1.
  std::optional<int64_t> throttle;
  /// Whether the process list was read. Its ProcessReadings have this same time, and are in this batch.
  bool listed = false;

  static void columns(auto& s, auto&& f) {
    f("time_ns", s.time), f("device", s.device), f("memory_used_bytes", s.memory_used_bytes);
    f("clock_mhz", s.clock_mhz), f("memory_clock_mhz", s.memory_clock_mhz);
    f("temperature_c", s.temperature_c), f("video", s.video), f("throttle", s.throttle),
        f("listed", s.listed);
  }
};

/// Any further value to show as it is, named with its unit: "cpu0_clock_mhz", "pcie_tx_bytes_per_s".
struct Gauge {
  static constexpr const char* kTable = "gauges";
  Nanos time = 0;
  int device = 0;
  std::string name;
  double value = 0;

  static void columns(auto& s, auto&& f) {
    f("time_ns", s.time), f("device", s.device), f("name", s.name), f("value", s.value);
  }
};

/// `foreign`: the driver's pid is from another PID namespace, so it says nothing about whose it is.
enum class Owner { other, own, foreign };
constexpr auto names(Owner) { return name_list("other", "own", "foreign"); }

/// A process that holds a context on a device.
struct ProcessReading {
  static constexpr const char* kTable = "gpu_processes";
  Nanos time = 0;
  int device = 0;
  int pid = 0;
  Owner owner = Owner::other;
  bool graphics = false;
  Maybe memory_bytes;
  Maybe share;  ///< Of the time since the last poll. Only read while the device is shared.

  static void columns(auto& s, auto&& f) {
    f("time_ns", s.time), f("device", s.device), f("pid", s.pid), f("owner", s.owner);
    f("graphics", s.graphics), f("memory_bytes", s.memory_bytes), f("share", s.share);
  }
};

/// Who a pid is, given when it is first seen on a device, and again if the pid is reused.
struct ProcessIdentity {
  static constexpr const char* kTable = "processes";
  Nanos time = 0;
  int pid = 0;
  std::string name;
  std::string user;
  std::string command;  ///< Only in live views: a recording never holds other people's command lines.
  std::string cgroup;

  static void columns(auto& s, auto&& f) {
    f("time_ns", s.time), f("pid", s.pid), f("name", s.name), f("user", s.user), f("command", s.command);
    f("cgroup", s.cgroup);
  }
};

/// `absent` gives the reason that figures are missing, and `bound` says "upper" or "lower"; their key
/// is a JSON path or its first part: "activity.tensor", "activity", "power_w", or empty for everything.
/// An empty text withdraws the note. `info` is a fact to show, such as a Jetson's power mode.
enum class NoteKind { absent, bound, info };
constexpr auto names(NoteKind) { return name_list("absent", "bound", "info"); }

struct Note {
  static constexpr const char* kTable = "notes";
  int device = kNoDevice;
  NoteKind kind = NoteKind::absent;
  std::string key;
  std::string text;

  static void columns(auto& s, auto&& f) {
    f("device", s.device), f("kind", s.kind), f("key", s.key), f("text", s.text);
  }
};

/// Adds to one of the summary's `data_loss` counters.
struct Loss {
  static constexpr const char* kTable = "losses";
  std::string name;
  int64_t count = 1;

  static void columns(auto& s, auto&& f) { f("name", s.name), f("count", s.count); }
};

/// Board power with no context, with one open and no work, and the same while counters are sampled.
enum class LevelKind { idle, open, profiled };
constexpr auto names(LevelKind) { return name_list("idle", "open", "profiled"); }

/// A level known from outside this recording.
struct StoredLevel {
  static constexpr const char* kTable = "levels";
  int device = 0;
  LevelKind kind = LevelKind::idle;
  double watts = 0;
  double error_w = 0;  ///< Half-width of a 95% interval.
  Maybe temperature_c;
  std::string source;

  static void columns(auto& s, auto&& f) {
    f("device", s.device), f("kind", s.kind), f("watts", s.watts), f("error_w", s.error_w);
    f("temperature_c", s.temperature_c), f("source", s.source);
  }
};

}  // namespace gpuscope
