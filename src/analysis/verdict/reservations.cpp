#include "analysis/verdict/reservations.h"

#include <set>

#include "util/text.h"

namespace gpuscope {
namespace {

using Text = std::optional<std::string>;

constexpr double kLongEnough_s = 1;
constexpr double kBarely = 0.05;
constexpr double kProbe_s = 0.25;

Text probe_then_cpu(const Case& c) {
  const Maybe busy = c.summary.verdict.busy_share;
  const Evidence* end = c.facts.last(Clue::cpu_time);
  if (!busy || *busy * c.summary.duration_s > kProbe_s || c.attached() || !(c.cpu_cores() > 0.5)) return {};
  Nanos last = c.facts.start;
  for (const Evidence& kernel : c.facts.all(Clue::kernel)) last = std::max(last, kernel.time);
  for (const DeviceSummary& gpu : c.summary.devices) {
    if (const auto span = c.facts.work.find(gpu.device.id); span != c.facts.work.end()) {
      last = std::max(last, span->second.last_sign);
    }
  }
  const double before_s = to_seconds(last - c.facts.start);
  const double after_s = to_seconds(end->time - last);
  if (after_s < std::max(kLongEnough_s, before_s / 2)) return {};
  return format(
      "The GPU was only tried at start-up. It showed no work in the last {:.1f} s, and the program kept "
      "{:.1f} CPU cores busy: the real work probably ran on the CPU.",
      after_s, c.cpu_cores().value_or(0));
}

Text barely_used(const Case& c) {
  const Maybe busy = c.summary.verdict.busy_share;
  if (!busy || *busy >= kBarely || c.summary.duration_s < kLongEnough_s || probe_then_cpu(c)) return {};
  return format("The GPU worked for {} of the {:.1f} s.",
                *busy < 0.001 ? "under 0.1%" : format("only {:.1f}%", 100 * *busy), c.summary.duration_s);
}

Text unused_gpus(const Case& c) {
  std::set<int> used;
  for (const Evidence& kernel : c.facts.all(Clue::kernel)) used.insert(kernel.device);
  // The witness leaves after the first launch, so later GPUs are known only by their work.
  for (const DeviceSummary& gpu : c.summary.devices) {
    const Maybe busy = gpu.own_activity[Share::busy];
    if (!busy || *busy > 0.001) used.insert(gpu.device.id);
  }
  used.erase(kNoDevice);
  if (used.empty() && c.summary.devices.size() == 1) used.insert(c.summary.devices.front().device.id);
  size_t offered = c.facts.has(Clue::initialised) ? 0 : c.facts.gpus.size();
  for (const Evidence& start : c.facts.all(Clue::initialised))
    offered = std::max<size_t>(offered, start.value);
  if (used.empty() || used.size() >= offered) return {};
  return format("The program used {} of the {} GPUs {}.", used.size(), offered,
                c.facts.has(Clue::initialised) ? "that it could see" : "in this machine");
}

Text partial_offload(const Case& c) {
  const Maybe busy = c.summary.verdict.busy_share;
  const auto ggml = [](const Evidence& e) { return e.text.find("libggml-cuda") != std::string::npos; };
  if (c.facts.find(Clue::library, ggml) == nullptr || !busy || *busy >= 0.5 || !(c.cpu_cores() > 1.5))
    return {};
  return format(
      "llama.cpp kept {:.1f} CPU cores busy and the GPU {:.0f}%, as when only some layers are offloaded. "
      "Try `-ngl 99` or a smaller model; `ollama ps` shows the split.",
      c.cpu_cores().value_or(0), 100 * *busy);
}

Text graphics_or_video(const Case& c) {
  if (c.facts.has(Clue::kernel) || !c.other_interface()) return {};
  return "The program opened the GPU for graphics, video or OpenCL, so its work need not have been CUDA "
         "kernels.";
}

Text some_kernels_failed(const Case& c) {
  const std::string failed = c.failure({cuda_error::kNoKernelImage, cuda_error::kUnsupportedPtx});
  if (failed.empty() || c.summary.exit_code.value_or(0) == 0) return {};
  return "Some of the program's kernels are not built for this GPU or driver: " + failed;
}

struct Reservation {
  const char* id;
  Text (*test)(const Case&);
};

constexpr std::array kReservations{
    Reservation{"probe_then_cpu", probe_then_cpu},
    Reservation{"barely_used", barely_used},
    Reservation{"unused_gpus", unused_gpus},
    Reservation{"partial_offload", partial_offload},
    Reservation{"graphics_or_video", graphics_or_video},
    Reservation{"some_kernels_failed", some_kernels_failed},
};

}  // namespace

std::vector<Finding> reservations(const Case& c) {
  std::vector<Finding> found;
  for (const Reservation& reservation : kReservations) {
    if (const Text text = reservation.test(c)) found.push_back({reservation.id, *text});
  }
  return found;
}

}  // namespace gpuscope
