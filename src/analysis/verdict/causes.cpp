#include "analysis/verdict/causes.h"

namespace gpuscope {
namespace {

/// A `machine` cause stops every program. A `vague` one is what is left when nothing better shows.
enum class Kind { doubt, machine, program, vague };

struct Cause {
  std::string_view id;  ///< Stable: scripts match on it.
  Kind kind;
  Shown (*test)(const Case&);
};

#define CAUSE(id, kind) \
  Cause { #id, Kind::kind, cause::id }

// The first that shows wins. Doubts come before any "no", and the rest climb the ladder. The last always
// shows.
constexpr std::array kCauses{
    CAUSE(recording_cut_short, doubt),
    CAUSE(work_in_container, doubt),
    CAUSE(work_elsewhere, doubt),
    CAUSE(work_in_server, doubt),
    CAUSE(graphics_or_video, doubt),
    CAUSE(other_gpu, doubt),
    CAUSE(cannot_attribute, doubt),
    CAUSE(ready_but_idle, doubt),
    CAUSE(kernels_unwatched, doubt),
    CAUSE(too_short, doubt),
    CAUSE(cannot_inspect, doubt),
    // The driver works.
    CAUSE(driver_mismatch, machine),
    CAUSE(container_lost_gpu, machine),
    CAUSE(device_permissions, machine),
    CAUSE(container_without_gpu, machine),
    CAUSE(driver_not_loaded, machine),
    CAUSE(no_gpu, machine),
    // The CUDA library is loaded.
    CAUSE(cpu_only_build, program),
    CAUSE(cpu_requested, program),
    CAUSE(stub_libcuda, machine),
    CAUSE(compat_libcuda, machine),
    CAUSE(libcuda_missing, machine),
    // CUDA is initialised.
    CAUSE(hidden_by_environment, machine),
    CAUSE(driver_too_old, program),
    CAUSE(uvm_broken, machine),
    CAUSE(mig_without_instance, machine),
    CAUSE(cuda_init_failed, machine),
    // A context is made, memory is allocated, and kernels run.
    CAUSE(no_kernel_image, program),
    CAUSE(gpu_full, program),
    CAUSE(gpu_exclusive, program),
    CAUSE(fork_after_init, program),
    CAUSE(library_missing, program),
    CAUSE(provider_fell_back, program),
    CAUSE(no_layers_offloaded, program),
    CAUSE(context_without_work, program),
    CAUSE(gpu_not_selected, vague),
    CAUSE(gpu_woke_meanwhile, doubt),
    CAUSE(no_gpu_code, program),
};

std::optional<Verdict> first_shown(const Case& c, std::optional<Kind> only) {
  for (const Cause& cause : kCauses) {
    Shown shown = only && cause.kind != *only ? Shown() : cause.test(c);
    if (!shown) continue;
    std::erase(shown->evidence, "");
    return Verdict{.gpu_used = shown->answer,
                   .stage = c.stage(),
                   .cause = std::string(cause.id),
                   .evidence = std::move(shown->evidence),
                   .fix = std::move(shown->fix)};
  }
  return {};
}

}  // namespace

Verdict explain(const Case& c) { return first_shown(c, std::nullopt).value_or(Verdict{}); }

std::optional<Verdict> explain_machine(const Case& c) { return first_shown(c, Kind::machine); }

bool probe_could_help(const Verdict& verdict) {
  const auto cause = std::ranges::find(kCauses, verdict.cause, &Cause::id);
  return cause != kCauses.end() && cause->kind == Kind::vague && verdict.stage < Stage::initialised;
}

}  // namespace gpuscope
