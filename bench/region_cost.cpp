// Prints, as JSON, the median cost in microseconds of each kind of region. It opens a context if it can.

#include <dlfcn.h>
#include <gpuscope/gpuscope.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace {

bool open_context() {
  void* cuda = dlopen("libcuda.so.1", RTLD_NOW);
  if (cuda == nullptr) return false;
  void* context = nullptr;
  return reinterpret_cast<int (*)(unsigned)>(dlsym(cuda, "cuInit"))(0) == 0 &&
         reinterpret_cast<int (*)(void**, int)>(dlsym(cuda, "cuDevicePrimaryCtxRetain"))(&context, 0) == 0 &&
         reinterpret_cast<int (*)(void*)>(dlsym(cuda, "cuCtxSetCurrent"))(context) == 0;
}

template <class Action>
double median_us(int repeats, Action action) {
  std::vector<double> rounds(101);
  for (double& round : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) action();
    round =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / repeats;
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace

int main() try {
  const bool context = open_context();
  gpuscope::recent(1);
  std::printf("{\"stamp_only_us\": %.3f",
              median_us(2000, [] { gpuscope::Region("a", gpuscope::StampOnly{}); }));
  std::printf(", \"recent_us\": %.1f", median_us(10, [] { gpuscope::recent(1); }));
  if (context) {
    std::printf(", \"default_us\": %.2f", median_us(100, [] { gpuscope::Region("b"); }));
    std::printf(", \"stream_us\": %.2f",
                median_us(20, [] { gpuscope::Region("c", gpuscope::OnStream{nullptr}); }));
  }
  std::puts("}");
} catch (const gpuscope::Failure& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
