// Uses libgpuscope from many threads, and wrongly. Prints each refusal, then the totals as JSON.

#include <gpuscope/gpuscope.hpp>

#include <cmath>
#include <cstdio>
#include <thread>
#include <vector>

namespace {

void refuse(gpuscope_status status) { std::fprintf(stderr, "%d %s\n", status, gpuscope_last_error()); }

void misuse() {
  gpuscope_figures figures;
  refuse(gpuscope_recent(7, 0.1, &figures));
  refuse(gpuscope_recent(0, NAN, &figures));
  refuse(gpuscope_recent(0, 0.1, nullptr));
  refuse(gpuscope_start(GPUSCOPE_NO_GPM));
  refuse(gpuscope_end(nullptr));
  gpuscope_region* region = gpuscope_begin(nullptr);
  refuse(gpuscope_region_figures(region, 0, &figures));
  gpuscope_end(region);
  refuse(gpuscope_end(region));
  gpuscope_release(region);
  gpuscope_release(nullptr);
}

}  // namespace

int main() try {
  misuse();
  gpuscope::Region outer("outer");
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (int i = 0; i < 10'000; ++i) {
        const gpuscope::Region region("inner", gpuscope::StampOnly{});
        if (i % 2500 == 0) gpuscope::recent(0.1);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::thread([&] { outer.end(); }).join();
  std::puts(gpuscope::report(GPUSCOPE_JSON).c_str());
  const gpuscope::Region open_at_exit("never ends");
  std::exit(outer.figures().seconds > 0 ? 0 : 1);
} catch (const gpuscope::Failure& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
