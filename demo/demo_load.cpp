// The demo's workload: a second each of tensor-core math, FP32 math, and a single block. It needs only the
// driver, which compiles the kernels below for whatever GPU there is.

#include <cstdio>
#include <cstdlib>
#include <string>

#include "util/clock.h"
#include "util/shared_library.h"

namespace {

using namespace gpuscope;

/// A kernel that runs `step` on four sets of registers, `rounds` times over.
std::string looping_kernel(const std::string& target, std::string (*step)(int set)) {
  std::string text = ".version 6.5\n.target " + target + R"(
    .address_size 64
    .visible .entry work(.param .u64 out, .param .u32 rounds) {
      .reg .f32 x<16>, seed; .reg .b32 halves, left; .reg .u64 place; .reg .pred more;
      ld.param.u32 left, [rounds];
      mov.u32 halves, %tid.x; cvt.rn.f32.u32 seed, halves; or.b32 halves, halves, 0x3c00b800;)";
  for (int i = 0; i < 16; ++i)
    text += "add.f32 x" + std::to_string(i) + ", seed, " + std::to_string(i) + ".0;\n";
  text += "again:\n";
  for (int i = 0; i < 32; ++i) text += step(i % 4);
  text += "sub.u32 left, left, 1; setp.ne.u32 more, left, 0; @more bra again;\n";
  for (int i = 0; i < 16; ++i) text += "add.f32 seed, seed, x" + std::to_string(i) + ";\n";
  return text + "ld.param.u64 place, [out]; st.global.f32 [place], seed; ret; }";
}

std::string fp32_step(int set) {
  std::string text;
  for (int i = 4 * set; i < 4 * set + 4; ++i) {
    const std::string x = 'x' + std::to_string(i);
    text.append("fma.rn.f32 ").append(x).append(", ").append(x).append(", 0.999, seed;\n");
  }
  return text;
}

std::string tensor_step(int set) {
  std::string sums;
  for (int i = 4 * set; i < 4 * set + 4; ++i)
    sums.append(sums.empty() ? "{x" : ", x").append(std::to_string(i));
  return "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 " + sums + "}, {halves, halves}, {halves}, " +
         sums + "};\n";
}

template <class... Args>
int call(const char* name, Args... args) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  int (*function)(Args...) = nullptr;
  return driver != nullptr && bind_symbol(driver, name, function) ? function(args...) : -1;
}

template <class... Args>
void must(const char* name, Args... args) {
  if (const int status = call(name, args...)) {
    fprintf(stderr, "%s failed with CUDA error %d\n", name, status);
    exit(1);
  }
}

void keep_busy(const char* what, const std::string& kernel, int blocks, uint64_t out) {
  void *module = nullptr, *function = nullptr;
  if (call("cuModuleLoadData", &module, kernel.c_str()) != 0)
    return void(printf("this GPU cannot run %s\n", what));
  printf("a second of %s\n", what);
  must("cuModuleGetFunction", &function, module, "work");
  unsigned rounds = 1000;
  void* arguments[] = {&out, &rounds};
  for (const Nanos end = now() + kSecond; now() < end; must("cuCtxSynchronize")) {
    for (int i = 0; i < 8; ++i)
      must("cuLaunchKernel", function, blocks, 1, 1, 256, 1, 1, 0, nullptr, +arguments, nullptr);
  }
}

}  // namespace

int main() {
  constexpr int kSmCount = 16;
  void* context = nullptr;
  uint64_t out = 0;
  int sms = 0;
  must("cuInit", 0);
  must("cuDevicePrimaryCtxRetain", &context, 0);
  must("cuCtxSetCurrent", context);
  must("cuDeviceGetAttribute", &sms, kSmCount, 0);
  must("cuMemAlloc_v2", &out, sizeof(float));
  sleep_for(kSecond);  // Shows what an open context draws with no work.
  keep_busy("tensor-core math", looping_kernel("sm_75", tensor_step), 4 * sms, out);
  keep_busy("FP32 math", looping_kernel("sm_50", fp32_step), 4 * sms, out);
  keep_busy("one block", looping_kernel("sm_50", fp32_step), 1, out);
}
