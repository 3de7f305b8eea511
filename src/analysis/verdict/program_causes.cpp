// Faults of the program, its build or its libraries, on a machine whose GPU works.

#include <charconv>

#include "analysis/verdict/causes.h"
#include "samples/gpu_files.h"
#include "util/text.h"

namespace gpuscope::cause {
namespace {

struct Advice {
  std::string_view framework;
  std::string_view install;  ///< How to get its GPU build. {} is the newest CUDA major that the driver runs.
  std::string_view select;   ///< How to make that build use the GPU.
};

constexpr std::array kAdvice{
    Advice{"PyTorch",
           "`pip uninstall -y torch torchvision torchaudio && pip install torch torchvision torchaudio`, "
           "with no CPU index in pip's settings",
           "Move the model and its inputs: `model.to(\"cuda\")`, `x = x.to(\"cuda\")`"},
    Advice{"JAX", "`pip install -U \"jax[cuda{}]\"`",
           "Make JAX say why it passes over the GPU: `export JAX_PLATFORMS=cuda`"},
    Advice{"onnxruntime", "`pip uninstall -y onnxruntime onnxruntime-gpu && pip install onnxruntime-gpu`",
           "Ask for the GPU: `onnxruntime.preload_dlls(); "
           "onnxruntime.InferenceSession(path, providers=[\"CUDAExecutionProvider\"])`"},
    Advice{"llama.cpp",
           "`cmake -B build -DGGML_CUDA=ON && cmake --build build`, or "
           "`CMAKE_ARGS=-DGGML_CUDA=ON pip install --force-reinstall --no-cache-dir llama-cpp-python`",
           "Offload the layers with `-ngl 99` (Python: `n_gpu_layers=-1`; ollama: `num_gpu`), with a model "
           "that fits"},
    Advice{"TensorFlow", "`pip uninstall -y tensorflow-cpu && pip install \"tensorflow[and-cuda]\"`",
           "See where operations are placed: `tf.debugging.set_log_device_placement(True)`"},
};

const Advice* advice_for(const Evidence* framework) {
  if (framework == nullptr) return nullptr;
  const auto advice = std::ranges::find(kAdvice, framework->detail, &Advice::framework);
  return advice != kAdvice.end() ? &*advice : nullptr;
}

const Evidence* backend_of(const Case& c, std::string_view framework) {
  return c.facts.find(Clue::backend, [&](const Evidence& e) { return e.detail == framework; });
}

std::string how_to_select(const Case& c) {
  if (c.summary.exit_code.value_or(0) != 0)
    return "The program failed before it gave the GPU any work: fix the error that it printed first.";
  const Advice* advice = advice_for(c.facts.last(Clue::backend));
  return advice != nullptr ? std::string(advice->select)
                           : "Turn on the program's GPU option, and read its log for a fall-back to the CPU.";
}

/// 12 for "libcudart.so.12.4.127"; 0 if the name has no version.
int major_version(std::string_view path) {
  const std::string_view name = file_name(path);
  const size_t at = name.find(".so.");
  int major = 0;
  if (at != std::string_view::npos) std::from_chars(name.data() + at + 4, name.data() + name.size(), major);
  return major;
}

int driver_cuda(const Case& c) {
  return c.facts.gpus.empty() ? 0 : static_cast<int>(c.facts.gpus.front().cuda_version.value_or(0));
}

int driver_major_or_common(const Case& c) { return driver_cuda(c) > 0 ? driver_cuda(c) / 1000 : 12; }

std::string cpu_text(const Case& c) {
  const Maybe cores = c.cpu_cores();
  return cores > 0.5 ? format("It kept {:.1f} CPU cores busy.", *cores) : "";
}

std::string holders_text(const Case& c) {
  return c.facts.neighbours.empty() ? "" : format("The GPU is held by {}.", c.neighbours_text());
}

std::string how_to_install(const Case& c, const std::string& name) {
  std::string package(library_family(name).substr(3));
  std::ranges::transform(package, package.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const int major = major_version(name);
  const bool names_cuda = package == "cudart" || package == "cublas" || package == "cublaslt" ||
                          package == "nvrtc" || package == "nvjitlink";
  const int cuda =
      names_cuda && major > 0 ? major : std::min(driver_major_or_common(c), major == 8 ? 12 : 99);
  if (package == "cublaslt") package = "cublas";
  if (package == "cudart") package = "cuda-runtime";
  if (package == "nvrtc") package = "cuda-nvrtc";
  if (package == "nvinfer") return format("`pip install 'tensorrt=={}.*'`", major);
  if (!is_cuda_library(name)) return format("Install {}, or add its folder to LD_LIBRARY_PATH.", name);
  // From CUDA 13, only the packages that are released apart from the toolkit keep the suffix.
  const bool suffixed = cuda < 13 || package == "cudnn" || package == "nccl";
  return format("`pip install 'nvidia-{}{}{}'`, then add the folder of {} to LD_LIBRARY_PATH", package,
                suffixed ? format("-cu{}", cuda) : "", major > 0 ? format("=={}.*", major) : "", name);
}

}  // namespace

Shown cpu_only_build(const Case& c) {
  const Evidence* build = c.facts.last(Clue::no_backend);
  const Advice* advice = advice_for(build);
  // A failing call shows that some other part of the program did try.
  if (advice == nullptr || c.has_context() || c.facts.has(Clue::call_failed)) return {};
  std::string install(advice->install);
  if (const size_t at = install.find("{}"); at != std::string::npos) {
    install.replace(at, 2, std::to_string(driver_major_or_common(c)));
  }
  return Diagnosis{
      {format("This {} is a CPU-only build.", build->detail),
       format("The program loaded {}, which has no CUDA back end beside it.", build->text), cpu_text(c)},
      "Install the GPU build: " + install};
}

Shown cpu_requested(const Case& c) {
  const auto asks_for_cpu = [&](const Evidence& e) {
    if (e.text.starts_with("JAX_")) return e.detail == "cpu" && backend_of(c, "JAX") != nullptr;
    return e.text.starts_with("NUMBA_") && e.detail == "1";
  };
  const Evidence* set = c.facts.find(Clue::environment, asks_for_cpu);
  if (set == nullptr) return {};
  return Diagnosis{
      {format("{} is '{}', which keeps the work on the CPU.", set->text, set->detail), cpu_text(c)},
      format("`unset {}`", set->text)};
}

Shown driver_too_old(const Case& c) {
  const std::string failed = c.failure(
      {cuda_error::kInsufficientDriver, cuda_error::kNeedsNewerDriver, cuda_error::kUnsupportedPtx});
  const Evidence* runtime = c.facts.find(Clue::library, [&](const Evidence& e) {
    return library_family(e.text) == "libcudart" && driver_cuda(c) > 0 &&
           major_version(e.text) > driver_cuda(c) / 1000;
  });
  if (failed.empty() && (runtime == nullptr || c.has_context())) return {};
  return Diagnosis{
      {"The driver is too old for the CUDA that the program was built with.",
       driver_cuda(c) > 0 ? format("Driver {} runs CUDA up to {}.{}.", c.facts.gpus.front().driver,
                                   driver_cuda(c) / 1000, driver_cuda(c) % 1000 / 10)
                          : "",
       runtime != nullptr ? format("The program loaded {}.", runtime->text) : "", failed},
      format("Install a build for CUDA {}, or a newer driver: `sudo ubuntu-drivers install`",
             driver_major_or_common(c))};
}

Shown no_kernel_image(const Case& c) {
  const std::string failed = c.failure({cuda_error::kNoKernelImage, cuda_error::kInvalidPtx});
  if (failed.empty()) return {};
  const double capability = c.facts.gpus.empty() ? 0 : c.facts.gpus.front().compute_capability.value_or(0);
  return Diagnosis{
      {"The program has no kernels compiled for this GPU.", failed,
       capability > 0 ? format("{} has compute capability {:.1f}.", c.facts.gpus.front().name, capability)
                      : ""},
      format("Install a build that lists this GPU, or rebuild with `nvcc -arch={}`",
             capability > 0 ? format("sm_{:.0f}", 10 * capability) : "native")};
}

Shown gpu_full(const Case& c) {
  const std::string failed = c.failure({cuda_error::kOutOfMemory});
  if (failed.empty()) return {};
  return Diagnosis{{"The GPU did not have the memory that the program asked for.", failed, holders_text(c)},
                   "Ask for less, or see who holds the memory: `gpuscope status`"};
}

Shown gpu_exclusive(const Case& c) {
  const std::string failed = c.failure({cuda_error::kDeviceUnavailable});
  if (failed.empty()) return {};
  const auto gpu = std::ranges::find_if(c.facts.gpus, &Device::exclusive);
  const bool known = gpu != c.facts.gpus.end();
  return Diagnosis{{known ? format("GPU {}'s compute mode admits no further process.", gpu->id)
                          : "The GPU refused a context as busy or unavailable.",
                    failed, holders_text(c)},
                   format("Wait for it, or let it be shared: `sudo nvidia-smi{} -c DEFAULT`",
                          known ? format(" -i {}", gpu->id) : "")};
}

Shown fork_after_init(const Case& c) {
  const Evidence* fork = c.facts.last(Clue::forked);
  const Evidence* parent = c.facts.last(Clue::cuda_starting);
  // Frameworks provoke error 3 on purpose, so only one from a process that never called cuInit itself counts.
  const Evidence* call = c.facts.find(Clue::call_failed, [&](const Evidence& e) {
    const auto subject = c.facts.subjects.find(e.pid);
    return e.value == cuda_error::kNotInitialised &&
           (subject == c.facts.subjects.end() || !subject->second.watched);
  });
  // PyTorch refuses in the child without calling CUDA, so there the failure of the run is the only sign.
  if (parent == nullptr || (call == nullptr && (fork == nullptr || c.summary.exit_code.value_or(0) == 0)))
    return {};
  return Diagnosis{
      {"CUDA was initialised before a fork, and a forked child cannot use it.",
       format("Process {} initialised it, and process {} inherited it.", parent->pid,
              call != nullptr ? call->pid : fork->pid),
       call != nullptr ? c.failure({cuda_error::kNotInitialised}) : "The program then failed."},
      "Start workers afresh: `multiprocessing.set_start_method(\"spawn\")`, or fork before any CUDA call"};
}

Shown library_missing(const Case& c) {
  // Programs try several versions of a library, so one that is only named matters only if none loaded.
  const auto never_loaded = [&](const Evidence& e) { return c.library(library_family(e.text)) == nullptr; };
  std::vector<const Evidence*> missing;
  for (const Evidence& needed : c.facts.all(Clue::library_needed)) missing.push_back(&needed);
  for (const Evidence& named : c.facts.all(Clue::library_named)) {
    if (never_loaded(named)) missing.push_back(&named);
  }
  if (missing.empty()) return {};
  const std::string& name = missing.front()->text;
  Diagnosis diagnosis{{format("{} cannot be found.", name)}, how_to_install(c, name)};
  for (const Evidence* library : missing) {
    diagnosis.evidence.push_back(format("{} {} {}.", library->detail,
                                        library->clue == Clue::library_needed ? "needs" : "names",
                                        library->text));
  }
  const Evidence* copy =
      c.facts.find(Clue::library_elsewhere, [&](const Evidence& e) { return file_name(e.text) == name; });
  const Evidence* other =
      c.facts.find(Clue::library_elsewhere, [&](const Evidence& e) { return e.detail == name; });
  if (copy != nullptr) {
    diagnosis.evidence.push_back(format("{} is there, but not on the loader's path.", copy->text));
    diagnosis.fix = format("`export LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH`",
                           shell_quoted({std::string(folder_of(copy->text))}));
  } else if (other != nullptr) {
    diagnosis.evidence.push_back(format("{} is there, but it is another version.", other->text));
  }
  return diagnosis;
}

Shown provider_fell_back(const Case& c) {
  const Evidence* provider = backend_of(c, "onnxruntime");
  const Advice* advice = advice_for(provider);
  if (advice == nullptr || c.library("libonnxruntime_providers_cuda") != nullptr) return {};
  return Diagnosis{{"onnxruntime ran on its CPU provider.",
                    format("{} is installed, but was never loaded.", provider->text), cpu_text(c)},
                   std::string(advice->select)};
}

Shown no_layers_offloaded(const Case& c) {
  const Advice* advice = advice_for(backend_of(c, "llama.cpp"));
  if (advice == nullptr || !c.initialised()) return {};
  return Diagnosis{{"llama.cpp found the GPU, but ran no layer on it.", cpu_text(c)},
                   std::string(advice->select)};
}

Shown context_without_work(const Case& c) {
  if (!c.has_context()) return {};
  const Evidence* failed = c.facts.last(Clue::call_failed);
  return Diagnosis{{format("The program made a context{}, but launched no kernel.",
                           c.stage() == Stage::memory ? " and allocated GPU memory" : ""),
                    failed != nullptr ? c.failure({static_cast<int>(failed->value)}) : "", cpu_text(c)},
                   how_to_select(c)};
}

Shown gpu_not_selected(const Case& c) {
  if (!c.wants_cuda()) return {};
  const Evidence* backend = c.facts.last(Clue::backend);
  const bool probed = c.facts.find(Clue::probe, [](const Evidence& e) { return e.value == 0; }) != nullptr;
  return Diagnosis{
      {c.initialised() ? "The program found the GPU, and then did its work on the CPU: it made no context."
                       : "The program is built for CUDA, but never made a context on the GPU.",
       backend != nullptr ? format("This {} is a GPU build.", backend->detail) : "",
       probed ? "CUDA starts here in another process." : "", cpu_text(c)},
      how_to_select(c)};
}

Shown no_gpu_code(const Case& c) {
  const bool java =
      c.facts.find(Clue::process, [](const Evidence& e) { return e.text == "java"; }) != nullptr;
  return Diagnosis{
      {"The program never started CUDA, and no CUDA library was seen in it.", cpu_text(c)},
      java ? "A JVM reaches the GPU only through a native library: add the CUDA variant of yours (such as "
             "xgboost4j-gpu or onnxruntime_gpu; in H2O, `backend=\"gpu\"`)."
           : "Use a build of it that has CUDA support, and turn that on."};
}

}  // namespace gpuscope::cause
