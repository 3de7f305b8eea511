// The C functions that measure this process.

#include <pthread.h>

#include <atomic>
#include <cmath>
#include <cstdio>

#ifdef GPUSCOPE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include "api/boundary.h"
#include "api/run_link.h"
#include "api/sampler.h"
#include "util/text.h"
#include "views/region_report.h"

namespace gpuscope {
namespace {

constexpr Nanos kCounterPeriod = 10 * kMillisecond;

/// The one sampler of a process. Never freed, since other threads may use it while the process exits.
struct Process {
  std::mutex mutex;
  std::shared_ptr<Sampler> sampler;
  unsigned flags = 0;
};

Process& process() {
  static std::atomic<Process*> current = [] {
    // A forked child has neither the sampling thread nor a usable lock, so it starts afresh.
    pthread_atfork(nullptr, nullptr, [] { current = new Process, run_link::after_fork(); });
    return new Process;
  }();
  return *current;
}

// The thread must not be inside the driver while exit handlers take that apart.
void stop_at_exit() {
  const std::lock_guard lock(process().mutex);
  if (process().sampler) process().sampler->stop();
}

std::shared_ptr<Sampler> sampler(std::optional<unsigned> flags = std::nullopt) {
  Process& state = process();
  const std::lock_guard lock(state.mutex);
  if (!state.sampler) {
    SourceOptions sources;
    state.flags = flags.value_or(0);
    sources.gpm = (state.flags & GPUSCOPE_NO_GPM) == 0;
    if ((state.flags & GPUSCOPE_COUNTERS) != 0) sources.counter_period = kCounterPeriod;
    state.sampler = std::make_shared<Sampler>(sources);
    std::atexit(stop_at_exit);
  }
  if (flags && *flags != state.flags)
    throw UsageError("sampling already runs with other options; stop it first");
  return state.sampler;
}

gpuscope_activity exported(const Activity& activity) {
  const auto share = [&](Share which) { return activity[which].value_or(NAN); };
  return {share(Share::busy),       share(Share::sm),      share(Share::tensor),
          share(Share::cuda_cores), share(Share::fp32),    share(Share::fp64),
          share(Share::fp16),       share(Share::integer), share(Share::dram)};
}

gpuscope_joules exported(const MaybeEstimate& joules) {
  return joules ? gpuscope_joules{joules->value, joules->error} : gpuscope_joules{NAN, NAN};
}

gpuscope_figures exported(const Sampler& from, const std::vector<RegionDevice>& devices, int id) {
  const std::optional<RegionDevice> chosen = choose_devices(devices, id);
  if (!chosen && id != GPUSCOPE_MY_GPUS) throw UsageError(format("there is no GPU {}", id));
  const DeviceSummary figures = chosen ? chosen->figures : DeviceSummary();
  gpuscope_figures out{figures.duration_s,
                       exported(figures.activity),
                       exported(figures.own_activity),
                       chosen ? chosen->activity_error : NAN,
                       figures.mean_w.value_or(NAN),
                       figures.peak_w.value_or(NAN),
                       exported(figures.energy.total),
                       exported(figures.energy.added),
                       exported(figures.energy.parts[Part::work])};
  std::snprintf(out.why_no_activity, sizeof out.why_no_activity, "%s",
                (chosen ? why_no_activity(figures) : from.no_gpus()).c_str());
  std::snprintf(out.why_no_energy, sizeof out.why_no_energy, "%s",
                (chosen ? why_no_energy(figures) : from.no_gpus()).c_str());
  return out;
}

bool wants_json(gpuscope_format form) {
  if (form != GPUSCOPE_JSON && form != GPUSCOPE_TEXT)
    throw UsageError("regions are reported as text or JSON");
  return form == GPUSCOPE_JSON;
}

Summary summary_around(const RegionSummary& region, const Sampler& from) {
  Summary summary{.session = from.session(), .duration_s = region.seconds};
  for (const RegionDevice& device : region.devices) summary.devices.push_back(device.figures);
  if (summary.devices.empty()) summary.unavailable["devices"] = from.no_gpus();
  return summary;
}

}  // namespace
}  // namespace gpuscope

using namespace gpuscope;

struct gpuscope_region {
  gpuscope_region(const char* name, Timing timing, void* stream)
      : sampler(gpuscope::sampler()), region(sampler->book().begin(name, timing, stream)) {
#ifdef GPUSCOPE_NVTX
    range = nvtxRangeStartA(name);
#endif
  }

  void end() const {
    if (inherited()) return;
    sampler->book().end(region);
#ifdef GPUSCOPE_NVTX
    nvtxRangeEnd(range);
#endif
  }

  RegionSummary summary() const {
    if (inherited()) throw UsageError("the region began before a fork, so only the parent has its figures");
    return sampler->summary_of(*region);
  }

  bool inherited() const { return owner != &process(); }

  const Process* owner = &process();
  std::shared_ptr<Sampler> sampler;
  std::shared_ptr<Region> region;
  uint64_t range = 0;  // What `gpuscope run` and NVIDIA's profilers see.
};

static gpuscope_region* begin(const char* name, Timing timing, void* stream = nullptr) {
  gpuscope_region* region = nullptr;
  guarded([&] { region = new gpuscope_region(name != nullptr ? name : "region", timing, stream); });
  return region;
}

gpuscope_status gpuscope_start(unsigned flags) {
  return guarded([&] {
    if ((flags & ~(GPUSCOPE_COUNTERS | GPUSCOPE_NO_GPM)) != 0)
      throw UsageError(format("unknown flags {}", flags));
    sampler(flags);
  });
}

gpuscope_status gpuscope_stop() {
  return guarded([] {
    const std::lock_guard lock(process().mutex);
    if (const std::shared_ptr<Sampler> running = std::exchange(process().sampler, nullptr)) running->stop();
  });
}

gpuscope_status gpuscope_device_count(int* count) {
  return guarded([&] { required(count, "count") = sampler()->gpus().size(); });
}

gpuscope_status gpuscope_recent(int device, double seconds, gpuscope_figures* figures) {
  return guarded([&] {
    if (!(seconds >= 0.001 && seconds <= to_seconds(kLongestRecent))) {
      throw UsageError(
          format("seconds must be from 0.001 to {:g}, not {}", to_seconds(kLongestRecent), seconds));
    }
    const std::shared_ptr<Sampler> from = sampler();
    if (from->gpus().empty()) throw Error(from->no_gpus());
    required(figures, "figures") = exported(*from, from->recent(from_seconds(seconds)), device);
  });
}

gpuscope_region* gpuscope_begin(const char* name) { return begin(name, Timing::wait); }
gpuscope_region* gpuscope_begin_on_stream(const char* name, void* stream) {
  return begin(name, Timing::stream, stream);
}
gpuscope_region* gpuscope_begin_stamp_only(const char* name) { return begin(name, Timing::stamp_only); }

gpuscope_status gpuscope_end(gpuscope_region* region) {
  return guarded([&] { required(region, "region").end(); });
}

gpuscope_status gpuscope_region_figures(gpuscope_region* region, int device, gpuscope_figures* figures) {
  return guarded([&] {
    const RegionSummary summary = required(region, "region").summary();
    required(figures, "figures") = exported(*region->sampler, summary.devices, device);
    figures->seconds = summary.seconds;
  });
}

void gpuscope_release(gpuscope_region* region) {
  if (region == nullptr || region->inherited()) return;
  RegionBook& book = region->sampler->book();
  if (!book.has_ended(*region->region)) gpuscope_end(region);
  book.abandon(*region->region);
  delete region;
}

char* gpuscope_region_report(gpuscope_region* region, gpuscope_format format) {
  return guarded_text([&] {
    const RegionSummary summary = required(region, "region").summary();
    return wants_json(format) ? regions_json(summary_around(summary, *region->sampler), {summary})
                              : regions_text({summary}, region->sampler->no_gpus(), kLibraryStyle);
  });
}

char* gpuscope_report(gpuscope_format format) {
  return guarded_text([&] {
    const std::shared_ptr<Sampler> from = sampler();
    const auto [summary, regions] = from->totals();
    return wants_json(format) ? regions_json(summary, regions)
                              : regions_text(regions, from->no_gpus(), kLibraryStyle);
  });
}
