#include <algorithm>

#include "cli/command.h"
#include "session/calibration.h"
#include "sources/counters/cuda_driver.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

/// Returns why that failed, after a space.
std::string open_context(const std::string& uuid) {
  try {
    const CudaDriver driver;
    const std::vector<std::string> visible = driver.uuids();
    const auto found = std::ranges::find(visible, uuid);
    if (found == visible.end()) return " CUDA_VISIBLE_DEVICES or MIG hides this GPU";
    driver.open_context(static_cast<int>(found - visible.begin()));
    return "";
  } catch (const Error& error) {
    return format(" {}", printable(error.what()));
  }
}

class HoldContextCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {std::string(kHoldContextCommand), -1, "Hold an idle CUDA context, for calibrate"};
  }
  void declare(Options& options) override { options.texts("uuids", "UUID", uuids_, "The GPUs"); }

  int run() override {
    for (const std::string& uuid : uuids_) write_all(STDOUT_FILENO, uuid + open_context(uuid) + '\n');
    for (char ignored = 0; read(STDIN_FILENO, &ignored, 1) > 0;) {
    }
    return 0;
  }

 private:
  std::vector<std::string> uuids_;
};

}  // namespace

std::unique_ptr<Command> hold_context_command() { return std::make_unique<HoldContextCommand>(); }

}  // namespace gpuscope
