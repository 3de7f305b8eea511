#include <cstdlib>

#include "cli/command.h"
#include "session/cuda_probe.h"
#include "util/files.h"
#include "util/shared_library.h"
#include "util/text.h"

namespace gpuscope {
namespace {

class ProbeCommand : public Command {
 public:
  CommandInfo info() const override { return {kProbeCommand, -1, "Call cuInit, and print its result"}; }
  void declare(Options&) override {}

  int run() override {
    // The question is whether the machine works. What the variable does to a program is judged apart.
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("CUDA_INJECTION64_PATH");
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*initialise)(unsigned) = nullptr;
    if (driver == nullptr || !bind_symbol(driver, "cuInit", initialise)) throw Error(dlerror());
    write_all(STDOUT_FILENO, format("{}\n", initialise(0)));
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> probe_command() { return std::make_unique<ProbeCommand>(); }

}  // namespace gpuscope
