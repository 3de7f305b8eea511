#include "analysis/verdict/verdict_fold.h"

#include "analysis/verdict/causes.h"
#include "analysis/verdict/reservations.h"
#include "samples/gpu_files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr double kKeptBusy = 0.5;
// Making a context shows as a little work, and an idle one as 0.01% busy. Own work has to stand above both.
constexpr double kStartUp_s = 0.05;
constexpr double kIdleFloor = 0.0003;
// A GPU with no per-process figures has to rise this far from idle to be credited to the program.
constexpr double kInferredWork_s = 0.2;

/// Why the answer is "yes".
struct Proof {
  std::string text;
  Maybe busy_share;  ///< Where it is not the processes' own activity.
};

std::optional<Proof> launch_seen(const Case& c) {
  if (const Evidence* kernel = c.facts.last(Clue::kernel)) {
    return Proof{format("Process {} launched a kernel{}.", kernel->pid,
                        kernel->device == kNoDevice ? "" : format(" on GPU {}", kernel->device))};
  }
  for (const TraceSummary& trace : c.summary.traces) {
    if (trace.launches > 0)
      return Proof{format("{} kernels were traced on GPU {}.", trace.launches, trace.device)};
  }
  return {};
}

std::optional<Proof> own_work_seen(const Case& c) {
  const bool could_hide = c.unwatched_cuda() || c.other_interface();
  for (const DeviceSummary& gpu : c.summary.devices) {
    const bool alone = gpu.shared == false;
    // Against a witness that counted no launch, only a GPU that nobody else held is proof: of copies or
    // fills.
    if (!gpu.used || !(could_hide || alone)) continue;
    const double busy_s = (gpu.own_activity[Share::busy].value_or(0) - kIdleFloor) * gpu.duration_s;
    const double least_s = !could_hide ? kInferredWork_s : c.attached() && alone ? 0 : kStartUp_s;
    if (busy_s > least_s || (least_s == 0 && gpu.own_activity[Share::sm] > 0)) {
      return Proof{format("The driver shows the program's own work on GPU {}.", gpu.device.id)};
    }
    const bool has_codec = c.library("libnvidia-encode") != nullptr || c.library("libnvcuvid") != nullptr;
    if (has_codec && alone && gpu.video > 0) {
      return Proof{format("The program used the video engines of GPU {}.", gpu.device.id)};
    }
  }
  return {};
}

// A Jetson, WSL2 and a PID namespace may not say whose work it was. It is the program's if the GPU was idle
// until the program opened it, and no other program is known to have held it.
std::optional<Proof> work_inferred(const Case& c) {
  if (c.attached() || !(c.unwatched_cuda() || c.other_interface())) return {};
  const auto may_be_ours = [](const auto& entry) { return entry.second.may_be_ours(); };
  const auto& neighbours = c.facts.neighbours;
  // On a Jetson the desktop always holds the GPU too.
  if (!c.integrated() && (neighbours.size() > 1 || !std::ranges::all_of(neighbours, may_be_ours))) return {};
  for (const auto* gpus : {&c.summary.devices, &c.summary.unused_devices}) {
    for (const DeviceSummary& gpu : *gpus) {
      const auto span = c.facts.work.find(gpu.device.id);
      const Maybe busy = gpu.activity[Share::busy];
      if (c.facts.gpus.size() > 1 || span == c.facts.work.end() || span->second.before) continue;
      if (gpu.own_activity[Share::busy] || !(busy > 0.02) || *busy * gpu.duration_s < kInferredWork_s)
        continue;
      return Proof{
          format("GPU {} was idle until the program opened it, and then worked. Nothing here says whose "
                 "work that was, so the figures are the whole GPU's.",
                 gpu.device.id),
          busy};
    }
  }
  return {};
}

std::optional<Proof> prove(const Case& c) {
  for (const auto attempt : {launch_seen, own_work_seen, work_inferred}) {
    if (std::optional<Proof> proof = attempt(c)) return proof;
  }
  return {};
}

Verdict yes(const Case& c, const Proof& proof) {
  Verdict verdict{.gpu_used = Answer::yes, .busy_share = proof.busy_share, .evidence = {proof.text}};
  for (const DeviceSummary& gpu : c.summary.devices) {
    verdict.busy_share = std::max(verdict.busy_share, gpu.own_activity[Share::busy]);
  }
  verdict.stage = verdict.busy_share >= kKeptBusy ? Stage::busy : Stage::kernels;
  return verdict;
}

}  // namespace

Verdict VerdictFold::decide(const Summary& summary) const {
  if (!facts_.session.has_program()) {
    return {.stage = facts_.gpus.empty() ? Stage::none : Stage::driver,
            .evidence = {"No program was measured, only the machine."}};
  }
  const Case c{facts_, summary};
  if (const std::optional<Proof> proof = prove(c)) return yes(c, *proof);
  Verdict verdict = explain(c);
  if (verdict.gpu_used != Answer::no) return verdict;
  verdict.busy_share = 0;
  if (c.gpu_worked() && !facts_.neighbours.empty()) {
    verdict.evidence.push_back(
        format("The GPU did work meanwhile, but for others: {}.", c.neighbours_text()));
  }
  return verdict;
}

void VerdictFold::qualify(Summary& summary) const {
  if (summary.verdict.gpu_used != Answer::yes) return;
  const Case c{facts_, summary};
  std::vector<Finding> found = reservations(c);
  if (const std::optional<Proof> proof = prove(c); proof && proof->busy_share) {
    found.insert(found.begin(), {"work_inferred", proof->text});
  }
  summary.findings.insert(summary.findings.begin(), found.begin(), found.end());
}

}  // namespace gpuscope
