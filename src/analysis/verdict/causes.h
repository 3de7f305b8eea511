#pragma once

// Why a program did not use the GPU, or why that cannot be told. To add a cause, write its test in the file
// of its kind, declare it here, give it a row in causes.cpp, and describe it in docs/verdict.md.

#include "analysis/verdict/case.h"

namespace gpuscope {

struct Diagnosis {
  std::vector<std::string> evidence;  ///< The first line says what is wrong. Empty lines are dropped.
  std::string fix;                    ///< For "unknown", what would settle it.
  Answer answer = Answer::no;
};

/// A cause's test gives nothing if the evidence does not show it.
using Shown = std::optional<Diagnosis>;

/// The verdict of the first cause that the evidence shows, for a case in which no kernel is known to have
/// run.
Verdict explain(const Case& c);
/// The same among the faults of the machine, which stop every program; nothing if it has none.
std::optional<Verdict> explain_machine(const Case& c);
/// Whether calling cuInit ourselves could turn this verdict's cause into a better one.
bool probe_could_help(const Verdict& verdict);

namespace cause {

// doubts.cpp: the GPU may have been used where we could not see.
Shown recording_cut_short(const Case& c);
Shown work_in_container(const Case& c);
Shown work_elsewhere(const Case& c);
Shown work_in_server(const Case& c);
Shown graphics_or_video(const Case& c);
Shown other_gpu(const Case& c);
Shown ready_but_idle(const Case& c);
Shown cannot_attribute(const Case& c);
Shown kernels_unwatched(const Case& c);
Shown cannot_inspect(const Case& c);
Shown too_short(const Case& c);
Shown gpu_woke_meanwhile(const Case& c);

// machine_causes.cpp
Shown driver_mismatch(const Case& c);
Shown container_lost_gpu(const Case& c);
Shown device_permissions(const Case& c);
Shown container_without_gpu(const Case& c);
Shown driver_not_loaded(const Case& c);
Shown no_gpu(const Case& c);
Shown stub_libcuda(const Case& c);
Shown compat_libcuda(const Case& c);
Shown libcuda_missing(const Case& c);
Shown hidden_by_environment(const Case& c);
Shown uvm_broken(const Case& c);
Shown mig_without_instance(const Case& c);
Shown cuda_init_failed(const Case& c);

// program_causes.cpp
Shown cpu_only_build(const Case& c);
Shown cpu_requested(const Case& c);
Shown driver_too_old(const Case& c);
Shown no_kernel_image(const Case& c);
Shown gpu_full(const Case& c);
Shown gpu_exclusive(const Case& c);
Shown fork_after_init(const Case& c);
Shown library_missing(const Case& c);
Shown provider_fell_back(const Case& c);
Shown no_layers_offloaded(const Case& c);
Shown context_without_work(const Case& c);
Shown gpu_not_selected(const Case& c);
Shown no_gpu_code(const Case& c);

}  // namespace cause
}  // namespace gpuscope
