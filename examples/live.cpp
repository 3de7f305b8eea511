// Prints tensor-core and CUDA-core use each second.

#include <gpuscope/gpuscope.h>
#include <unistd.h>

#include <cstdio>

int main() {
  for (gpuscope_figures now; gpuscope_recent(GPUSCOPE_MY_GPUS, 1.0, &now) == GPUSCOPE_OK; sleep(1)) {
    if (*now.why_no_activity != '\0') {
      std::puts(now.why_no_activity);
    } else {
      std::printf("tensor cores %3.0f%%   CUDA cores %3.0f%%   %.0f W\n", 100 * now.activity.tensor,
                  100 * now.activity.cuda_cores, now.mean_w);
    }
    std::fflush(stdout);
  }
  std::fprintf(stderr, "%s\n", gpuscope_last_error());
  return 1;
}
