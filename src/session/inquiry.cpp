#include "session/inquiry.h"

#include <sys/resource.h>

#include "analysis/verdict/causes.h"
#include "session/cuda_probe.h"
#include "sources/procfs/machine.h"
#include "util/files.h"
#include "util/output.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// A cuInit that fails does so quickly. One that takes longer is working.
constexpr Nanos kProbePatience = 250 * kMillisecond;

Nanos children_cpu_time() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * kSecond +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * kMicrosecond;
}

std::string witness_entry(const std::vector<std::string>& environment) {
  const auto entry = std::ranges::find_if(
      environment, [](const std::string& e) { return e.starts_with("CUDA_INJECTION64_PATH="); });
  return entry != environment.end() ? *entry : "";
}

}  // namespace

Inquiry::Inquiry(Monitor& monitor, const SourceOptions& sources, Target target)
    : monitor_(monitor),
      sysroot_(sources.root),
      target_(std::move(target)),
      children_cpu_before_(children_cpu_time()),
      inspector_(monitor.tree(), witness_entry(target_.environment)) {
  inspector_.heed(monitor.latest());
  if (target_.command.empty()) return;
  note_own_environment(monitor.pending());
  if (target_.command.front() != "env") return;
  for (const std::string& word : target_.command) note_variable(word, target_.pid, monitor.pending());
}

void Inquiry::poll() {
  inspector_.take(monitor_.pending());
  inspector_.heed(monitor_.poll());
}

Summary Inquiry::finish(std::optional<int> exit_code, Nanos time) {
  Inspector::Findings findings = inspector_.stop();
  inspector_.take(monitor_.pending());
  // The kernel's count has the short-lived children that no look caught; ours has those that still run.
  const Nanos cpu_time = std::max(findings.cpu_time, children_cpu_time() - children_cpu_before_);
  monitor_.pending().add(Evidence{.time = time, .clue = Clue::cpu_time, .value = cpu_time});
  if (monitor_.analyzer().summary().verdict.gpu_used != Answer::yes) examine(std::move(findings.files));
  return monitor_.finish(exit_code, time);
}

void Inquiry::examine(ProgramFiles files) {
  Batch& batch = monitor_.pending();
  const std::string root = format("/proc/{}/root", target_.pid);
  const bool elsewhere = target_.command.empty() && access(root.c_str(), X_OK) == 0 && !same_file(root, "/");
  examine_machine(sysroot_, batch);
  examine_surroundings(elsewhere ? root : sysroot_, elsewhere ? target_.pid : 0, batch);
  if (elsewhere) files.root = root;
  if (!target_.command.empty()) files.add_command(target_.command);
  examine_files(files, batch);
  if (elsewhere) return;
  monitor_.poll();
  if (probe_could_help(monitor_.analyzer().summary().verdict)) probe_cuda(kProbePatience, monitor_.pending());
}

}  // namespace gpuscope
