#include "session/checkup.h"

#include "analysis/verdict/causes.h"
#include "session/cuda_probe.h"
#include "session/level_store.h"
#include "session/monitor.h"
#include "sources/counters/protocol.h"
#include "sources/procfs/machine.h"
#include "sources/procfs/program_files.h"
#include "sources/witness/witness_source.h"
#include "util/cupti_library.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// GPM needs two samples, and sensors lag.
constexpr Nanos kWindow = 500 * kMillisecond;
// Without persistence mode, cuInit takes seconds for each GPU.
constexpr Nanos kProbePatience = 20 * kSecond;

Capability works(std::string id, std::string detail) {
  return {std::move(id), kNoDevice, Answer::yes, std::move(detail)};
}

Capability fails(std::string id, std::string detail, std::string fix = "") {
  return {std::move(id), kNoDevice, Answer::no, std::move(detail), std::move(fix)};
}

Capability fails(std::string id, const Verdict& fault) {
  return {std::move(id), kNoDevice, Answer::no, join(fault.evidence, " "), fault.fix, fault.cause};
}

Capability check_driver(const Case& c, const std::optional<Verdict>& fault) {
  if (c.facts.gpus.empty())
    return fault ? fails("driver", *fault) : fails("driver", text_at(c.summary.unavailable, "devices"));
  const Device& first = c.facts.gpus.front();
  std::vector<std::string> words{
      format("{} GPU{}", c.facts.gpus.size(), c.facts.gpus.size() == 1 ? "" : "s")};
  if (!first.driver.empty()) words.push_back("driver " + first.driver);
  if (const int cuda = static_cast<int>(first.cuda_version.value_or(0))) {
    words.push_back(format("CUDA up to {}.{}", cuda / 1000, cuda % 1000 / 10));
  }
  return works("driver", join(words, ", "));
}

Capability check_cuda(const Case& c, const std::optional<Verdict>& fault) {
  const Evidence* probe = c.facts.last(Clue::probe);
  const Evidence* library = c.facts.last(Clue::driver_library);
  if (probe != nullptr && probe->value == 0 && !c.hiding_value()) {
    return works("cuda", library == nullptr || library->text.empty()
                             ? "cuInit succeeds"
                             : "cuInit succeeds with " + library->text);
  }
  if (fault && c.facts.gpus.empty())
    return {"cuda", kNoDevice, Answer::no, "needs the driver", "", fault->cause};
  if (fault) return fails("cuda", *fault);
  return {"cuda", kNoDevice, Answer::unknown, "libcuda did not load, or cuInit did not return",
          format("See why: `gpuscope {}`", kProbeCommand)};
}

Capability check_witness(const std::vector<Device>& devices) {
  Batch offer;
  offer_witness(devices, false, offer);
  for (const Evidence& evidence : offer.all<Evidence>()) {
    if (evidence.clue == Clue::witness_withheld)
      return fails("witness", evidence.text + "; verdicts rest on polling");
  }
  return works("witness", "`run` sees CUDA start in any descendant");
}

Capability check_cupti() {
  const std::vector<std::string> copies = cupti_candidates();
  if (!copies.empty())
    return works("kernels", "launches are seen, and --kernels traces them, with " + copies.front());
  return fails(
      "kernels",
      "no libcupti, so single launches are seen only in programs that bring their own, as PyTorch does",
      kCuptiAdvice);
}

// Sampling locks other profilers out, so it is tried only on request.
Capability check_counters(const Case& c, const SourceOptions& sources) {
  if (sources.counter_period) {
    const std::string why = text_at(c.summary.unavailable, "counters");
    return why.empty() ? works("counters", "sampled just now") : fails("counters", why);
  }
  if (c.facts.gpus.empty()) return fails("counters", "needs the driver");
  if (companion_path(kCounterHelper).empty())
    return fails("counters", "this gpuscope was built without its counter helper");
  if (cupti_candidates().empty()) return fails("counters", "no libcupti", kCuptiAdvice);
  const std::string parameters = read_file(sources.root + "/proc/driver/nvidia/params").value_or("");
  if (geteuid() != 0 && parameters.find("RmProfilingAdminOnly: 1") != std::string::npos) {
    return fails("counters", "the driver keeps them for administrators",
                 "Use sudo, or allow everyone and reboot: `echo 'options nvidia "
                 "NVreg_RestrictProfilingToAdminUsers=0' | "
                 "sudo tee /etc/modprobe.d/nvidia-counters.conf`");
  }
  return {"counters", kNoDevice, Answer::unknown,
          "nothing seen forbids them; not tried, since that locks out other profilers",
          "`gpuscope doctor --counters`"};
}

Capability check_figure(const DeviceSummary& device, std::string id, const std::string& key) {
  const std::string source = text_at(device.sources, key);
  return source.empty() ? fails(std::move(id), text_at(device.unavailable, key))
                        : works(std::move(id), "from " + source);
}

Capability check_processes(const Case& c, const DeviceSummary& device, const Batch& seen) {
  const auto listed = [&](const StateReading& state) {
    return state.device == device.device.id && state.listed;
  };
  if (std::ranges::none_of(seen.all<StateReading>(), listed))
    return fails("processes", text_at(device.unavailable, "shared"));
  const bool foreign =
      std::ranges::any_of(c.facts.neighbours, [](const auto& entry) { return entry.second.foreign; });
  if (!foreign) return works("processes", "the driver lists who holds it");
  return fails("processes", "the driver's pids are the host's, so only `run` can tell whose work is whose",
               "Share the host's pids: `docker run --pid=host ...`");
}

Capability check_levels(const DeviceSummary& device) {
  const std::vector<StoredLevel> stored = recall_levels(device.device);
  const auto has = [&](LevelKind kind) { return std::ranges::count(stored, kind, &StoredLevel::kind) > 0; };
  if (has(LevelKind::idle) && (has(LevelKind::open) || device.device.kind != DeviceKind::gpu)) {
    return works("levels", "its idle power is known, so a run's own energy can be told apart");
  }
  return fails("levels", "not calibrated; a run that is busy throughout may not split its energy",
               "`gpuscope calibrate`");
}

std::vector<Capability> check_device(const Case& c, const DeviceSummary& device, const Batch& seen) {
  std::vector<Capability> found{check_figure(device, "power", "power_w")};
  if (device.device.kind == DeviceKind::gpu) {
    const bool counted =
        std::ranges::count(seen.all<EnergyReading>(), device.device.id, &EnergyReading::device) > 0;
    found.push_back(
        counted ? works("energy_counter", "checks the power readings")
                : fails("energy_counter", "there is none; energy comes from the power readings alone"));
  }
  if (device.device.kind != DeviceKind::domain) {
    found.push_back(check_figure(device, "busy", "activity.busy"));
    found.push_back(check_figure(device, "tensor_split", "activity.tensor"));
    found.push_back(check_processes(c, device, seen));
    if (device.mean_w) found.push_back(check_levels(device));
  }
  for (Capability& capability : found) capability.device = device.device.id;
  return found;
}

}  // namespace

Checkup check_machine(const SourceOptions& sources) {
  Monitor monitor({.sources = sources});
  Batch seen = monitor.latest();
  monitor.start();
  for (const Nanos end = now() + kWindow; !monitor.analyzer().devices().empty() && now() < end;) {
    sleep_for(monitor.next_poll() - now());
    Batch polled = monitor.poll();
    seen.take(polled);
  }
  const Summary summary = monitor.analyzer().summary();

  ProgramFiles files;
  files.add_command({});
  examine_files(files, seen);
  examine_machine(sources.root, seen);
  examine_surroundings(sources.root, 0, seen);
  note_own_environment(seen);
  probe_cuda(kProbePatience, seen);
  Facts facts;
  facts.add(seen);
  const Case c{facts, summary};
  const std::optional<Verdict> fault = explain_machine(c);

  Checkup checkup{monitor.analyzer().devices()};
  checkup.capabilities = {check_driver(c, fault), check_cuda(c, fault), check_witness(checkup.devices),
                          check_cupti(), check_counters(c, sources)};
  for (const auto* devices : {&summary.devices, &summary.power_domains}) {
    for (const DeviceSummary& device : *devices) {
      for (Capability& capability : check_device(c, device, seen))
        checkup.capabilities.push_back(std::move(capability));
    }
  }
  return checkup;
}

}  // namespace gpuscope
