// Small CUDA programs whose use of the GPU is known: verdict-cases CASE [SECONDS]. Like many real programs,
// each ignores a failing call. It prints the last error, as the truth to compare with.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

namespace {

constexpr long long kCyclesIn10us = 20'000;

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

void launch(long long cycles = kCyclesIn10us, int blocks = 1) {
  spin<<<blocks, 32>>>(cycles);
  cudaDeviceSynchronize();
}

void allocate(size_t bytes) {
  void* memory = nullptr;
  cudaMalloc(&memory, bytes);
}

void repeat_for(double seconds, const std::function<void()>& step) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (std::chrono::steady_clock::now() < end) step();
}

void announce() {
  puts("ready");
  fflush(stdout);
}

void launch_graph() {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  spin<<<1, 32, 0, stream>>>(kCyclesIn10us);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph);
  cudaGraphLaunch(instance, stream);
  cudaStreamSynchronize(stream);
}

/// What a program built with a later toolkit than the driver knows hands to it.
void load_future_ptx() {
  cudaFree(nullptr);
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto load = reinterpret_cast<int (*)(void**, const char*)>(dlsym(driver, "cuModuleLoadData"));
  void* module = nullptr;
  printf("cuModuleLoadData: %d\n",
         load(&module, ".version 99.9\n.target sm_75\n.address_size 64\n.entry k() { ret; }\n"));
}

void launch_after_fork() {
  int count = 0;
  cudaGetDeviceCount(&count);
  if (fork() == 0) return launch();
  wait(nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  const double seconds = argc > 2 ? atof(argv[2]) : 0;
  int count = 0;
  const std::map<std::string, std::function<void()>> cases{
      {"one", [] { launch(); }},
      {"graph", launch_graph},
      {"exit", [] { launch(), _exit(0); }},
      {"crash", [] { launch(), raise(SIGSEGV); }},
      {"killed", [] { launch(), raise(SIGKILL); }},
      {"busy", [&] { launch(), announce(), repeat_for(seconds, [] { launch(100 * kCyclesIn10us, 132); }); }},
      {"sparse", [&] { launch(), announce(), repeat_for(seconds, [] { launch(), usleep(400'000); }); }},
      {"probe", [&] { launch(), repeat_for(seconds, [] {}); }},
      {"cpu", [&] { repeat_for(seconds, [] {}); }},
      {"count", [&] { cudaGetDeviceCount(&count); }},
      {"hold", [&] { allocate(1 << 30), announce(), usleep(seconds * 1e6); }},
      {"too-big", [] { allocate(size_t{1} << 42); }},
      {"future-ptx", load_future_ptx},
      {"fork", launch_after_fork},
  };
  const auto chosen = cases.find(argc > 1 ? argv[1] : "");
  if (chosen == cases.end()) return fputs("usage: verdict-cases CASE [SECONDS]\n", stderr), 2;
  chosen->second();
  if (chosen->first != "cpu") puts(cudaGetErrorName(cudaGetLastError()));
}
