#include "sources/jetson/jetson_source.h"

#include <cmath>
#include <utility>

#include "sources/jetson/clocks.h"
#include "sources/jetson/cpu_gauges.h"
#include "sources/jetson/describe.h"
#include "sources/jetson/gpu_users.h"
#include "sources/jetson/readings.h"
#include "sources/sysfs.h"

namespace gpuscope {
namespace {

// For temperatures, CPU figures and clock limits, which are many files and change slowly.
constexpr Nanos kSlowPeriod = 450 * kMillisecond;
constexpr Nanos kFirstSample = 100 * kMillisecond;

class JetsonSource : public Source {
 public:
  /// `nvml` is for what sysfs lacks, and may be null.
  JetsonSource(Layout layout, Device gpu, const std::shared_ptr<ProcessTree>& tree,
               std::unique_ptr<Source> nvml, Batch& facts)
      : layout_(std::move(layout)),
        id_(gpu.id),
        nvml_(std::move(nvml)),
        sensors_(find_rail_sensors(layout_.root)),
        cpus_(layout_.root, id_),
        channels_(tree, id_) {
    describe_jetson(layout_, gpu, facts);
    rails_ = Rails(sensors_.rails, gpu, facts);
    explain_gaps(layout_, sensors_, nvml_ != nullptr, gpu, facts);
    facts.add(gpu);
  }

  int device() const override { return id_; }
  std::string name() const override { return "the Jetson's sensors"; }

  void poll(Batch& batch, Occasion occasion) override {
    StateReading state{.time = now(), .device = id_};
    for (size_t i = 0; i < sensors_.rails.size(); ++i) {
      if (const Maybe watts = sensors_.files[i].watts()) rails_.set(sensors_.rails[i].name, *watts);
    }
    rails_.add_readings(state.time, batch);
    if (occasion == Occasion::edge || state.time - slow_read_ >= kSlowPeriod) read_slow(state.time, batch);
    state.clock_mhz = read_value(layout_.gpu_clock, 1e-6);
    state.memory_clock_mhz = read_value(layout_.emc_clock, 1e-6);
    state.temperature_c = temperature_c_;
    state.memory_used_bytes = memory_used_bytes_;
    if (nvml_) {
      read_nvml(state, batch, occasion);
    } else {
      read_nvmap(layout_.nvmap_clients, state, batch);
      channels_.read(state.time, batch);
    }
    read_loads(state, batch);
    batch.add(state);
  }

 private:
  void add_gauge(Nanos time, std::string_view name, Maybe value, Batch& batch) const {
    if (value) batch.add(Gauge{time, id_, std::string(name), *value});
  }

  void read_slow(Nanos time, Batch& batch) {
    slow_read_ = time;
    cpus_.read(time, batch);
    memory_used_bytes_ = read_memory(layout_.root).used_bytes;
    for (const auto& [gauge, file] : layout_.zones) {
      Maybe celsius = read_value(file, 1e-3);
      if (celsius && !is_temperature(*celsius)) celsius.reset();
      gauge == kGpuZoneGauge ? void(temperature_c_ = celsius) : add_gauge(time, gauge, celsius, batch);
    }
    ClockState before = std::exchange(clocks_, read_clock_state(layout_));
    add_gauge(time, "gpu_clock_floor_mhz", clocks_.floor_mhz, batch);
    add_gauge(time, "gpu_clock_ceiling_mhz", clocks_.ceiling_mhz, batch);
    for (const auto& [rail, millivolts] : clocks_.millivolts)
      add_gauge(time, rail + "_mv", millivolts, batch);
    for (const auto& [key, text] : clocks_.facts) {
      if (text != before.facts[key]) batch.add(Note{id_, NoteKind::info, key, text});
    }
  }

  // On Thor, NVML has the load and the processes. Its power is the GPU's rail alone, and no total.
  void read_nvml(StateReading& state, Batch& batch, Occasion occasion) {
    Batch all;
    all.mark = batch.mark;
    nvml_->poll(all, occasion);
    for (const StateReading& theirs : all.all<StateReading>()) {
      state.listed = theirs.listed;
      state.video = theirs.video;
      state.throttle = theirs.throttle;
      if (!state.clock_mhz) state.clock_mhz = theirs.clock_mhz;
      if (!state.temperature_c) state.temperature_c = theirs.temperature_c;
    }
    for (ProcessReading& process : all.all<ProcessReading>()) process.time = state.time;
    for (const ActivityReading& reading : all.all<ActivityReading>()) {
      if (reading.shares[Share::busy]) nvml_busy_ = reading.shares[Share::busy];
    }
    all.all<StateReading>().clear();
    all.all<PowerReading>().clear();
    all.all<EnergyReading>().clear();
    std::erase_if(all.all<Note>(), [](const Note& note) {
      return !note.key.starts_with("activity") && note.key != "processes";
    });
    batch.take(all);
    batch.mark = std::min(batch.mark, all.mark);
  }

  // Both loads are the latest sample of the chip's own, and are relative to the current clock.
  void read_loads(const StateReading& state, Batch& batch) {
    const auto share = [](Maybe value) { return value >= 0 ? Maybe(std::min(1.0, *value)) : std::nullopt; };
    ActivityReading activity{
        polled_.value_or(state.time - kFirstSample), state.time, id_, ActivitySource::sysfs, {}};
    polled_ = state.time;
    activity.shares[Share::busy] = share(read_value(layout_.gpu_load, 1e-3));
    if (state.memory_clock_mhz > 0)  // Activity is in kHz.
      activity.shares[Share::dram] = share(read_value(layout_.emc_activity, 1e-3 / *state.memory_clock_mhz));
    if (std::ranges::any_of(activity.shares.values, &Maybe::has_value)) batch.add(activity);
    add_gauge(state.time, name_of(BoardGauge::emc_load), activity.shares[Share::dram], batch);
    const Maybe busy = nvml_ ? nvml_busy_ : activity.shares[Share::busy];
    if (busy && state.clock_mhz && clocks_.top_mhz)
      add_gauge(state.time, "gpu_load_at_top_clock", share(*busy * *state.clock_mhz / *clocks_.top_mhz),
                batch);
  }

  Layout layout_;
  int id_;
  std::unique_ptr<Source> nvml_;
  RailSensors sensors_;
  Rails rails_;
  CpuGauges cpus_;
  ChannelWatch channels_;
  ClockState clocks_;
  Maybe temperature_c_;
  Maybe memory_used_bytes_;
  Maybe nvml_busy_;
  Nanos slow_read_ = -kNever;
  std::optional<Nanos> polled_;
};

// A card in the board's PCIe slot is listed beside it.
bool is_integrated(const Device& device) {
  return std::ranges::any_of(std::array{"nvgpu", "Orin", "Thor", "Tegra"},
                             [&](const char* word) { return device.name.find(word) != std::string::npos; });
}

}  // namespace

void open_jetson(const std::string& root, const std::shared_ptr<ProcessTree>& tree, Sources& sources,
                 Batch& facts) {
  std::optional<Layout> layout = find_layout(root);
  if (!layout) return;
  std::vector<Device>& devices = facts.all<Device>();
  Device gpu{.id = devices.empty() ? 0 : devices.back().id + 1};
  if (const auto listed = std::ranges::find_if(devices, is_integrated); listed != devices.end()) {
    gpu = *listed;
    devices.erase(listed);
  }
  std::unique_ptr<Source> nvml;
  if (const auto own = std::ranges::find(sources, gpu.id, &Source::device); own != sources.end()) {
    // Where sysfs has the load, as on Orin, NVML starts but reads nothing, and its process list is empty.
    if (layout->gpu_load.empty()) nvml = std::move(*own);
    sources.erase(own);
  }
  std::erase_if(facts.all<Note>(),
                [&](const Note& note) { return note.key == "devices" || (note.device == gpu.id && !nvml); });
  std::erase_if(facts.all<Evidence>(),
                [](const Evidence& evidence) { return evidence.clue == Clue::driver_failed; });
  sources.push_back(std::make_unique<JetsonSource>(std::move(*layout), gpu, tree, std::move(nvml), facts));
}

}  // namespace gpuscope
