#include "sources/nvml/nvml_source.h"

#include <condition_variable>
#include <mutex>

#include "sources/nvml/gpu_source.h"
#include "util/text.h"
#include "util/threads.h"

namespace gpuscope {
namespace {

using namespace nvml;

// Without persistence mode, starting the driver takes seconds for each GPU.
constexpr auto kInitPatience = std::chrono::seconds(30);
constexpr auto kDevicePatience = std::chrono::seconds(5);

/// Runs `work` on a thread of its own, since a call into the driver can hang for good.
template <class T>
class Attempt {
 public:
  explicit Attempt(auto work) {
    quiet_thread([state = state_, work] {
      T result = work();
      const std::lock_guard lock(state->mutex);
      state->result.emplace(std::move(result));
      state->done.notify_all();
    }).detach();
  }

  std::optional<T> wait_until(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(state_->mutex);
    state_->done.wait_until(lock, deadline, [&] { return state_->result.has_value(); });
    return std::move(state_->result);
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable done;
    std::optional<T> result;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

double cores_per_sm(int major, int minor) {
  if (major == 3) return 192;
  return major == 7 || ((major == 6 || major == 8) && minor == 0) ? 64 : 128;
}

Device describe_gpu(const Api& api, Handle handle, int index, bool quick) {
  Device device{.id = index, .scope = "board"};
  std::array<char, 128> text{};
  if (api.name(handle, text.data(), text.size() - 1) == kSuccess) device.name = text.data();
  if (api.uuid(handle, text.data(), text.size() - 1) == kSuccess) device.uuid = text.data();
  if (api.driver_version(text.data(), text.size() - 1) == kSuccess) device.driver = text.data();
  if (PciInfo pci{}; api.pci(handle, &pci) == kSuccess) device.pci_bus_id = pci.bus_id;
  // NVML loads libcuda to answer this, and a snapshot does not show it.
  if (int version = 0; !quick && api.cuda_version(&version) == kSuccess) device.cuda_version = version;
  unsigned value = 0;
  if (int major = 0, minor = 0; api.compute_capability(handle, &major, &minor) == kSuccess) {
    device.compute_capability = major + minor / 10.0;
    if (api.cores(handle, &value) == kSuccess && value > 0)
      device.sm_count = value / cores_per_sm(major, minor);
  }
  if (Memory memory{}; read_memory(api, handle, memory) == kSuccess)
    device.memory_bytes = static_cast<double>(memory.total);
  if (api.power_limit(handle, &value) == kSuccess) device.power_limit_w = value * 1e-3;
  if (api.max_clock(handle, kSmClock, &value) == kSuccess) device.max_clock_mhz = value;
  if (api.minor_number(handle, &value) == kSuccess) device.minor_number = value;
  if (unsigned pending = 0; api.mig_mode(handle, &value, &pending) == kSuccess) device.mig = value != 0;
  if (api.compute_mode(handle, &value) == kSuccess) device.exclusive = value != 0;
  // The energy counter of a Grace Hopper covers its CPU too, so the power readings must match it.
  if (read_instant_power(api, handle, kModuleScope, value) == kSuccess && value > 0) device.scope = "module";
  return device;
}

struct Opened {
  Batch facts;
  std::unique_ptr<Source> source;
};

Opened unreadable(int index, const std::string& reason) {
  Opened opened;
  opened.facts.add(Device{.id = index, .name = "unreadable GPU"});
  opened.facts.add(Note{index, NoteKind::absent, "", reason});
  opened.facts.add(Loss{"gpu_lost"});
  return opened;
}

Opened open_gpu(const Api& api, int index, const NvmlOptions& options) {
  Handle handle = nullptr;
  const Status status = api.handle(index, &handle);
  if (status == kNoPermission || status == kBlockedBySystem) return {};  // Another job's GPU.
  if (status != kSuccess) return unreadable(index, explain(status));
  Opened opened;
  const GpuLink gpu{api, handle, describe_gpu(api, handle, index, options.quick)};
  opened.facts.add(gpu.device);
  opened.source = std::make_unique<GpuSource>(gpu, options, opened.facts);
  return opened;
}

Sources no_driver(Batch& facts, int code, const std::string& reason) {
  facts.add(Note{kNoDevice, NoteKind::absent, "devices", reason});
  facts.add(Evidence{.time = now(), .clue = Clue::driver_failed, .text = reason, .value = code});
  return {};
}

}  // namespace

Sources open_nvml(const NvmlOptions& options, Batch& facts) {
  using Clock = std::chrono::steady_clock;
  if (!nvml::api()) return no_driver(facts, -1, nvml::api().error());
  const Api& api = *nvml::api();
  // Never shut down: that can reset the energy counter, and costs time for nothing.
  const auto started = Attempt<std::pair<Status, unsigned>>([&api] {
                         unsigned count = 0;
                         Status status = api.init();
                         if (status == kSuccess) status = api.device_count(&count);
                         return std::pair(status == kSuccess && count == 0 ? kGpuNotFound : status, count);
                       }).wait_until(Clock::now() + kInitPatience);
  if (!started)
    return no_driver(facts, kGpuLost, format("the driver did not answer within {} s", kInitPatience.count()));
  const auto [status, count] = *started;
  if (status != kSuccess)
    return no_driver(facts, status,
                     status == kNoPermission ? "this user may not open the GPU" : explain(status));

  std::vector<Attempt<Opened>> attempts;
  attempts.reserve(count);
  for (int index = 0; index < static_cast<int>(count); ++index) {
    attempts.emplace_back([&api, index, options] { return open_gpu(api, index, options); });
  }
  Sources sources;
  const auto deadline = Clock::now() + kDevicePatience;
  const size_t known = facts.all<Device>().size();
  for (size_t index = 0; index < attempts.size(); ++index) {
    std::optional<Opened> opened = attempts[index].wait_until(deadline);
    if (!opened) opened = unreadable(static_cast<int>(index), "the driver does not answer for this GPU");
    facts.take(opened->facts);
    if (opened->source) sources.push_back(std::move(opened->source));
  }
  if (facts.all<Device>().size() == known)
    return no_driver(facts, kNoPermission, "this user may not open any GPU");
  return sources;
}

}  // namespace gpuscope
