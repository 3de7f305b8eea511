// The least that a monitor can be: it opens NVML, and reads one GPU's power each second until it is stopped.
// With any argument, it reads once.

#include <dlfcn.h>
#include <unistd.h>

int main(int argc, char** /*argv*/) {
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (nvml == nullptr) return 1;
  const auto init = reinterpret_cast<int (*)()>(dlsym(nvml, "nvmlInit_v2"));
  const auto open = reinterpret_cast<int (*)(unsigned, void**)>(dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2"));
  const auto power = reinterpret_cast<int (*)(void*, unsigned*)>(dlsym(nvml, "nvmlDeviceGetPowerUsage"));
  void* gpu = nullptr;
  if (init() != 0 || open(0, &gpu) != 0) return 1;
  for (unsigned milliwatts = 0; power(gpu, &milliwatts) == 0; sleep(1)) {
    if (argc > 1) _exit(0);
  }
  return 1;
}
