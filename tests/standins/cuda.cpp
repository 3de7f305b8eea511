// A stand-in for the CUDA driver. Its contexts and loads go into the timeline that the stand-in NVML
// replays (see nvml_machine.h), and like the real one it loads CUDA_INJECTION64_PATH in cuInit.

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>

#include "standins/cuda_hook.h"
#include "util/clock.h"

namespace {

constexpr int kNotInitialised = 3;
constexpr int kNoDevice = 100;
constexpr int kInvalidDevice = 101;

std::array<std::atomic<bool>, 64> g_open;
std::atomic<int> g_initialised_in = 0;
std::atomic<StandinHook> g_hook = nullptr;
int g_current = 0;

std::string machine_file(const char* name) {
  const char* folder = getenv("STANDIN_MACHINE");
  return std::string(folder != nullptr ? folder : "") + '/' + name;
}

int setting(const std::string& name, int otherwise = 0) {
  std::ifstream settings(machine_file("settings"));
  for (std::string line; std::getline(settings, line);) {
    if (line.starts_with(name + '=')) return std::stoi(line.substr(name.size() + 1));
  }
  return otherwise;
}

/// CUDA_VISIBLE_DEVICES may name one GPU by its index.
int visible_gpu(int ordinal) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  const int gpu = visible == nullptr ? ordinal : ordinal == 0 && isdigit(*visible) != 0 ? atoi(visible) : -1;
  return gpu >= 0 && gpu < setting("gpus", 1) ? gpu : -1;
}

void set_load(int ordinal, const char* load) {
  std::ofstream(machine_file("timeline"), std::ios::app)
      << gpuscope::now() << ' ' << visible_gpu(ordinal) << ' ' << getpid() + setting("pid_offset") << ' '
      << getpid() << ' ' << load << '\n';
}

/// A setting named after a call, such as cuLaunchKernel=209, makes it fail.
int finish(const char* function, int status = 0) {
  if (status == 0) status = g_initialised_in == getpid() ? setting(function) : kNotInitialised;
  if (const StandinHook hook = g_hook) hook(function, status, g_current);
  return status;
}

[[gnu::destructor]] void close_contexts() {
  for (int ordinal = 0; ordinal < static_cast<int>(g_open.size()) && g_initialised_in == getpid();
       ++ordinal) {
    if (g_open[ordinal]) set_load(ordinal, "gone");
  }
}

}  // namespace

extern "C" {

void standin_set_hook(StandinHook hook) { g_hook = hook; }
void standin_set_load(const char* load) { set_load(g_current, load); }

int cuInit(unsigned /*flags*/) {
  static bool injected = false;
  const char* injection = getenv("CUDA_INJECTION64_PATH");
  if (injection != nullptr && !std::exchange(injected, true)) {
    void* library = dlopen(injection, RTLD_NOW);
    void* entry = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
    if (entry != nullptr) reinterpret_cast<int (*)()>(entry)();
  }
  const int status = visible_gpu(0) < 0 ? kNoDevice : setting("cuInit");
  if (status == 0 && g_initialised_in == 0) {
    open(machine_file("nvidiactl").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    g_initialised_in = getpid();
  }
  return finish("cuInit", status);
}

int cuDriverGetVersion(int* version) { return *version = setting("cuda_version", 13000), 0; }

int cuDeviceGetCount(int* count) {
  for (*count = 0; visible_gpu(*count) >= 0;) ++*count;
  return g_initialised_in == getpid() ? 0 : kNotInitialised;
}

int cuDeviceGet(int* device, int ordinal) {
  return *device = ordinal, visible_gpu(ordinal) < 0 ? kInvalidDevice : 0;
}

int cuDeviceGetUuid(unsigned char* uuid, int device) {
  std::memset(uuid, 0, 16);
  uuid[3] = setting("host");
  uuid[15] = visible_gpu(device);
  return 0;
}

int cuDeviceGetUuid_v2(unsigned char* uuid, int device) { return cuDeviceGetUuid(uuid, device); }

int cuDeviceGetPCIBusId(char* text, int size, int device) {
  return snprintf(text, size, "0000:%02X:00.0", visible_gpu(device) + 1), 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  constexpr int kSmCount = 16, kMajor = 75, kMinor = 76;
  const int capability = setting("capability", 90);
  *value = attribute == kSmCount ? 132
           : attribute == kMajor ? capability / 10
           : attribute == kMinor ? capability % 10
                                 : 0;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = &g_open.at(device);
  g_current = device;
  if (g_initialised_in == getpid() && setting("cuDevicePrimaryCtxRetain") == 0 &&
      !g_open[device].exchange(true))
    set_load(device, "open");
  return finish("cuDevicePrimaryCtxRetain");
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  if (g_open.at(device).exchange(false)) set_load(device, "gone");
  return finish("cuDevicePrimaryCtxRelease_v2");
}

int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return *flags = 0, *active = g_open.at(device) ? 1 : 0, 0;
}
int cuCtxSetCurrent(void* /*context*/) { return 0; }
int cuCtxGetCurrent(void** context) { return *context = g_open[g_current] ? &g_open[g_current] : nullptr, 0; }
int cuCtxGetDevice(int* device) { return *device = g_current, 0; }
int cuCtxSynchronize() { return finish("cuCtxSynchronize"); }
int cuMemAlloc_v2(void* /*address*/, size_t /*bytes*/) { return finish("cuMemAlloc_v2"); }
int cuLaunchKernel() { return finish("cuLaunchKernel"); }

}  // extern "C"
