// Ways in which the GPU may have been used out of our sight. Each stands between the evidence and a "no".

#include "analysis/verdict/causes.h"
#include "samples/gpu_files.h"
#include "util/text.h"

namespace gpuscope::cause {
namespace {

constexpr std::array<std::string_view, 7> kContainerTools{
    "docker", "docker-compose", "podman", "nerdctl", "ctr", "lxc", "incus"};
constexpr std::array<std::string_view, 9> kLaunchers{"ssh",  "srun", "sbatch",      "kubectl",  "qsub",
                                                     "bsub", "ray",  "systemd-run", "systemctl"};
// These can be gone before anyone sees their connection.
constexpr std::array<std::string_view, 5> kClients{"ollama", "curl", "wget", "grpcurl", "nc"};
// Without the witness, a process that lives for less than a few polls can go unseen.
constexpr double kShortest_s = 0.5;

Shown unknown(std::vector<std::string> evidence, std::string fix) {
  return Diagnosis{std::move(evidence), std::move(fix), Answer::unknown};
}

/// The one of `programs` that ran: as the command, however briefly, or as a descendant that was seen.
std::string ran(const Case& c, const auto& programs) {
  const std::string_view command = c.facts.session.command;
  const std::string_view first = file_name(command.substr(0, command.find(' ')));
  if (!c.attached() && is_one_of(first, programs)) return std::string(first);
  const Evidence* seen =
      c.facts.find(Clue::process, [&](const Evidence& e) { return is_one_of(e.text, programs); });
  return seen != nullptr ? seen->text : "";
}

std::string attach_to_neighbour(const Case& c) {
  const auto& all = c.facts.neighbours;
  auto best = std::ranges::find_if(all, [](const auto& entry) { return entry.second.newcomer; });
  if (best == all.end()) best = all.begin();
  return best == all.end() || best->second.foreign
             ? "Run `gpuscope attach PID` on the server, where it runs, while you use it."
             : format("Measure the server while you use it: `gpuscope attach {}`", best->first);
}

std::string who_is_on_gpu(const Case& c) {
  return c.facts.neighbours.empty() ? "" : format("On the GPU meanwhile: {}.", c.neighbours_text());
}

std::string why_unwatched(const Case& c) {
  if (c.attached()) return "A process that is already running cannot be given the witness.";
  if (const Evidence* withheld = c.facts.last(Clue::witness_withheld)) {
    return format("The witness was not loaded: {}.", withheld->text);
  }
  if (const Evidence* lapse = c.facts.last(Clue::not_watching)) {
    return format("The witness could not count launches: {}.", lapse->text);
  }
  return "The witness did not report from every process; `env -i`, sudo and sandboxes shut it out.";
}

std::string how_to_witness(const Case& c) {
  if (c.attached()) return "Start the program under `gpuscope run`, which sees every launch.";
  if (c.facts.has(Clue::witness_withheld)) {
    return "Run it without --no-inject and with CUDA_INJECTION64_PATH unset, so that the witness counts "
           "launches.";
  }
  return c.facts.has(Clue::not_watching)
             ? "Run `gpuscope doctor` to see what the witness needs, and run the program without its own "
               "profiler."
             : "Put `gpuscope run --` directly before the program, inside any `env -i`, sudo or sandbox.";
}

}  // namespace

Shown recording_cut_short(const Case& c) {
  if (!c.summary.data_loss.contains("recording_cut_short")) return {};
  return unknown({"The recording ends before the program did, and shows no GPU work until then."},
                 "Measure it again.");
}

Shown work_in_container(const Case& c) {
  const std::string tool = ran(c, kContainerTools);
  if (tool.empty()) return {};
  const std::string newcomers = c.neighbours_text(true);
  return unknown(
      {format("The command ran {}, and a container's processes need not be its descendants.", tool),
       newcomers.empty() ? "No new process was seen on a GPU. A container gets none without --gpus."
                         : format("These came to the GPU meanwhile: {}.", newcomers)},
      "Run gpuscope inside the container, or attach to it: "
      "`gpuscope attach $(docker inspect -f '{{.State.Pid}}' NAME)`");
}

Shown work_elsewhere(const Case& c) {
  const std::string tool = ran(c, kLaunchers);
  if (tool.empty()) return {};
  return unknown(
      {format("The command ran {}, which starts work outside its descendants or on another machine.", tool),
       who_is_on_gpu(c)},
      format("Put gpuscope on the far side: `{} ... gpuscope run -- PROGRAM`", tool));
}

Shown work_in_server(const Case& c) {
  if (const Evidence* link = c.facts.find(Clue::connected, [](const Evidence& e) { return e.value > 0; })) {
    return unknown(
        {format("The program is a client of pid {}, which is on the GPU and is not its descendant.",
                link->value),
         format("It connected to {}.", link->text), who_is_on_gpu(c)},
        format("Measure the server while you use it: `gpuscope attach {}`", link->value));
  }
  const Evidence* link = c.facts.last(Clue::connected);
  const std::string client = ran(c, kClients);
  const bool plausible = client == "ollama" ? c.gpu_reachable()
                         : client.empty()   ? link != nullptr && c.gpu_worked()
                                            : !c.facts.neighbours.empty();
  if (!plausible || (c.attached() && client == "ollama")) return {};
  return unknown({"The program is a client, and its server may have used the GPU for it.",
                  link != nullptr ? format("It connected to {}.", link->text) : format("It ran {}.", client),
                  who_is_on_gpu(c)},
                 attach_to_neighbour(c));
}

Shown graphics_or_video(const Case& c) {
  if (!c.other_interface() || (c.facts.has(Clue::context) && c.unwatched_cuda())) return {};
  const Evidence* driver = c.facts.find(
      Clue::library, [](const Evidence& e) { return is_one_of(library_family(e.text), kOtherInterfaces); });
  return unknown(
      {"The program opened the GPU for graphics, video or OpenCL. No CUDA kernel was seen, and no other "
       "work that could be credited to it.",
       driver != nullptr ? format("It loaded {}.", driver->text) : "The driver lists a graphics context."},
      "Measure a few seconds of steady work while nothing else uses the GPU.");
}

Shown other_gpu(const Case& c) {
  const Evidence* node =
      c.facts.find(Clue::device_open, [](const Evidence& e) { return is_generic_gpu_node(e.text); });
  if (node == nullptr) return {};
  return unknown(
      {format("The program opened {}, so it may have used a GPU that is not NVIDIA's.", node->text)},
      "Watch that GPU with its maker's tool, such as `amd-smi monitor` or `intel_gpu_top`.");
}

Shown cannot_attribute(const Case& c) {
  const auto separated = [](const DeviceSummary& gpu) { return gpu.own_activity[Share::busy].has_value(); };
  const bool unmeasured = c.facts.work.empty();
  if (!c.unwatched_cuda() || !(unmeasured || c.gpu_worked()) ||
      std::ranges::any_of(c.summary.devices, separated))
    return {};
  return unknown(
      {unmeasured ? "The program had CUDA open, but the GPU's activity cannot be read here."
                  : "The program had CUDA open and the GPU worked, but the driver does not say for whom.",
       why_unwatched(c), who_is_on_gpu(c)},
      how_to_witness(c));
}

Shown ready_but_idle(const Case& c) {
  if (!c.attached() || !c.unwatched_cuda()) return {};
  const auto silent = [](const auto& entry) {
    return entry.second.sm_counted && entry.second.last_sign == -kNever;
  };
  const bool certain =
      c.readings_whole() && !c.facts.work.empty() && std::ranges::all_of(c.facts.work, silent);
  const auto holder = std::ranges::find_if(
      c.facts.subjects, [](const auto& entry) { return entry.second.started || entry.second.opened; });
  const std::optional<ProcessReading>& listing = c.facts.listing;
  const int pid = listing ? listing->pid : holder->first;
  const std::string holds =
      !listing ? "has CUDA open"
      : listing->memory_bytes
          ? format("holds {:.0f} MiB on GPU {}", *listing->memory_bytes / (1 << 20), listing->device)
          : format("holds a context on GPU {}", listing->device);
  const Maybe cores = c.cpu_cores();
  return Diagnosis{
      {format("Ready, but idle in these {:.1f} s: process {} {}, so it can use the GPU.",
              c.summary.duration_s, pid, holds),
       certain ? "No SM ran anything in that time."
               : "No work of its own showed, but a few short kernels would not show here.",
       cores > 0.5
           ? format("It kept {:.1f} CPU cores busy meanwhile, so this work may be running on the CPU.",
                    *cores)
           : ""},
      format("Attach while it handles a request: `gpuscope attach {} --duration 30`", pid),
      certain ? Answer::no : Answer::unknown};
}

Shown kernels_unwatched(const Case& c) {
  if (!c.unwatched_cuda()) return {};
  return unknown(
      {format("The program {}. No work of its own showed, but a few short kernels would not show here.",
              c.has_context() ? "held a context on the GPU" : "opened the CUDA device"),
       why_unwatched(c)},
      how_to_witness(c));
}

Shown cannot_inspect(const Case& c) {
  if (!c.gpu_reachable()) return {};
  if (const Evidence* closed = c.facts.last(Clue::unreadable)) {
    return unknown(
        {format("Process {} ({}) is closed to this user, so its use of CUDA cannot be seen.", closed->pid,
                closed->text),
         c.lists_reliable() && !c.facts.listing ? "The driver never listed it with a context." : ""},
        c.attached() ? format("`sudo gpuscope attach {}`", closed->pid)
                     : "Put `gpuscope run --` after sudo, directly before the program.");
  }
  if (c.witnessed() || c.facts.has(Clue::process)) return {};
  return unknown({"Neither the witness nor /proc showed what the program did.", why_unwatched(c)},
                 how_to_witness(c));
}

Shown too_short(const Case& c) {
  if (c.attached() || c.witnessed() || !c.gpu_reachable() || c.summary.duration_s >= kShortest_s) return {};
  return unknown(
      {"The program ended too soon for polling to show whether it used the GPU.", why_unwatched(c)},
      how_to_witness(c));
}

// A client waits while its server works. A program that computes beside a neighbour does not.
Shown gpu_woke_meanwhile(const Case& c) {
  const bool waited = c.cpu_cores() < 0.25;
  const bool nobodys = c.facts.neighbours.empty() && !c.witnessed();
  if (c.attached() || !c.gpu_woke() || !(waited || nobodys)) return {};
  return unknown(
      {"The program did not use CUDA itself, but the GPU was idle when it started and then worked, "
       "perhaps on its behalf.",
       who_is_on_gpu(c)},
      attach_to_neighbour(c));
}

}  // namespace gpuscope::cause
