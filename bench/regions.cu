// Measures kernels of known length through libgpuscope. Prints each region's JSON summary on one line.

#include <unistd.h>
#include <gpuscope/gpuscope.hpp>

#include <deque>
#include <iostream>

#include "load_kernels.cuh"

namespace {

constexpr double kBurstMs = 30;

void print(const gpuscope::Region& region) {
  std::string json = region.report(GPUSCOPE_JSON);
  std::replace(json.begin(), json.end(), '\n', ' ');
  std::cout << json << std::endl;
}

// The FP32 loop is the bursts' reference, so its launches are as long as theirs.
void steady(Kernels& kernels, const std::string& source, const std::string& kernel) {
  const double ms = kernel == "fp32" ? kBurstMs : 1.5;
  gpuscope::Region region((source + ' ' + kernel).c_str());
  for (int i = 0; i < 1500 / ms; ++i) kernels.launch(kernel, ms, nullptr);
  region.end();
  print(region);
}

}  // namespace

int main() {
  gpuscope::recent(1);
  Kernels kernels;
  kernels.prepare_gemm();
  kernels.launch("fp32", 1, nullptr);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  usleep(1'500'000);

  std::deque<gpuscope::Region> bursts;
  for (int i = 0; i < 12; ++i) {
    i % 2 == 0 ? bursts.emplace_back("waiting")
               : bursts.emplace_back("on stream", gpuscope::OnStream{stream});
    kernels.launch("fp32", kBurstMs, stream);
    bursts.back().end();
    usleep(537'000);
  }
  for (const gpuscope::Region& burst : bursts) print(burst);
  for (const char* kernel : {"fp32", "gemm"}) steady(kernels, "gpm", kernel);

  gpuscope::stop();
  gpuscope::start(GPUSCOPE_COUNTERS | GPUSCOPE_NO_GPM);
  gpuscope::recent(1);
  for (const char* kernel : {"fp32", "gemm"}) steady(kernels, "counters", kernel);
  return cudaDeviceSynchronize();
}
