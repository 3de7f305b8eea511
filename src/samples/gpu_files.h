#pragma once

// What the names of libraries and device nodes mean. Sources use this to choose what to record, and
// analysis to read it back.

#include <algorithm>
#include <array>
#include <string_view>

namespace gpuscope {

constexpr std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
constexpr std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/')); }

/// "libcudnn" for "/usr/lib/libcudnn.so.9".
constexpr std::string_view library_family(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.substr(0, name.find_first_of(".-", name.starts_with("libnvidia-") ? 10 : 0));
}

constexpr bool is_one_of(std::string_view text, const auto& choices) {
  return std::ranges::find(choices, text) != choices.end();
}

/// The toolkit's libraries, which programs need beside the driver's libcuda.
constexpr std::array<std::string_view, 12> kCudaLibraries{
    "libcudart", "libcudnn",    "libcublas",   "libcublasLt", "libcufft",     "libcurand",
    "libnvrtc",  "libcusolver", "libcusparse", "libnccl",     "libnvJitLink", "libnvinfer"};

/// Ways to an NVIDIA GPU in which the witness sees no kernel launch.
constexpr std::array<std::string_view, 9> kOtherInterfaces{
    "libnvidia-glcore", "libnvidia-eglcore", "libnvidia-opencl", "libnvidia-encode", "libnvcuvid",
    "libnvoptix",       "libvdpau_nvidia",   "libnvv4l2",        "libnvdla_runtime"};

/// A framework, known by a library that all its builds load, and the back end that only GPU builds have.
struct Framework {
  std::string_view name;
  std::string_view core;     ///< How the library's file name starts.
  std::string_view backend;  ///< The same for the back end; empty if it is no file of its own.
  std::string_view folder;   ///< A glob that leads from the library's folder to the back end's.

  constexpr bool has_backend(std::string_view path) const {
    return !backend.empty() && file_name(path).starts_with(backend);
  }
};

constexpr std::array kFrameworks{
    Framework{"PyTorch", "libtorch_cpu.so", "libtorch_cuda"},
    Framework{"JAX", "libjax_common.so", "xla_cuda_plugin", "../jax_plugins/xla_cuda*/"},
    Framework{"JAX", "xla_extension.so", "xla_cuda_plugin", "../jax_plugins/xla_cuda*/"},
    Framework{"onnxruntime", "onnxruntime_pybind11_state", "libonnxruntime_providers_cuda"},
    Framework{"onnxruntime", "libonnxruntime.so", "libonnxruntime_providers_cuda"},
    Framework{"llama.cpp", "libggml-base.so", "libggml-cuda", "{,cuda*/}"},
    Framework{"TensorFlow", "libtensorflow_framework.so"},
};

constexpr bool is_backend(std::string_view path) {
  return std::ranges::any_of(kFrameworks,
                             [&](const Framework& framework) { return framework.has_backend(path); });
}

constexpr bool is_cuda_library(std::string_view path) {
  return library_family(path) == "libcuda" || is_one_of(library_family(path), kCudaLibraries);
}

constexpr const Framework* framework_of(std::string_view path) {
  for (const Framework& framework : kFrameworks) {
    if (file_name(path).starts_with(framework.core)) return &framework;
  }
  return nullptr;
}

constexpr bool bears_on_gpu(std::string_view path) {
  return is_cuda_library(path) || is_backend(path) || framework_of(path) != nullptr ||
         is_one_of(library_family(path), kOtherInterfaces);
}

/// A node that a process holds once it has started CUDA: on a PC, in WSL2, or on a Jetson.
constexpr bool is_cuda_node(std::string_view path) {
  return path == "/dev/nvidia-uvm" || path == "/dev/dxg" || path.starts_with("/dev/nvgpu/") ||
         (path.starts_with("/dev/nvhost-") && path.ends_with("-gpu"));
}

/// A node through which any maker's GPU can be given work.
constexpr bool is_generic_gpu_node(std::string_view path) {
  return path == "/dev/kfd" || path.starts_with("/dev/dri/renderD");
}

}  // namespace gpuscope
