#pragma once

// Finds NVIDIA's libcupti, which gpuscope never ships. Needs nothing else of gpuscope, so that the
// injected library stays small.

#include <functional>
#include <string>
#include <vector>

namespace gpuscope {

/// Where copies of libcupti are, best first: $GPUSCOPE_CUPTI alone if it is set; else those of the Python
/// packages that this process has loaded, CUDA toolkits, the loader's path, and Python environments on
/// PATH. As root, files that another user could replace are left out.
std::vector<std::string> cupti_candidates();

/// A dlopen handle for the copy that this process has loaded, or else for the first candidate that
/// `suits` accepts. Null if there is none.
void* open_cupti(const std::function<bool(void* library)>& suits);

/// What to tell users when there is none.
constexpr const char* kCuptiAdvice =
    "install the CUDA toolkit or `pip install nvidia-cuda-cupti`, or set GPUSCOPE_CUPTI to a libcupti.so";

}  // namespace gpuscope
