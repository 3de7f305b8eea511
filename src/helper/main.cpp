// gpuscope-counters: samples hardware counters for gpuscope. It initialises CUDA but opens no context, so it
// sees every process's work and adds none. sources/counters/protocol.h says how it is driven.

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>
#include <thread>

#include "helper/sampler.h"
#include "sources/counters/cuda_driver.h"
#include "sources/counters/protocol.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// What is kept while gpuscope is stopped and asks for nothing: about 100 MB.
constexpr size_t kMostReadingsKept = 500'000;

/// A failure as one line, with its fix.
std::string explain(const Error& error) {
  const auto* const cupti = dynamic_cast<const CuptiError*>(&error);
  if (cupti == nullptr) return error.what();
  const auto with_call = [&](std::string_view text) { return format("{} ({})", text, error.what()); };
  switch (cupti->code) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return with_call(
          "no permission to read GPU counters: run as root (in a container, with --cap-add SYS_ADMIN), or "
          "load "
          "the nvidia module with NVreg_RestrictProfilingToAdminUsers=0");
    case CUPTI_ERROR_HARDWARE_BUSY:
      return with_call(
          "another tool holds the GPU's counters: close Nsight or the other gpuscope, or run "
          "`dcgmi profile --pause`");
    case CUPTI_ERROR_UNKNOWN:
      return with_call(
          "CUPTI failed, most often because another tool holds the GPU's counters: close Nsight or "
          "the other gpuscope, or run `dcgmi profile --pause`");
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return with_call("counter samples came faster than they could be read: give a longer --counter-period");
    default:
      return with_call(
          "CUPTI cannot sample this GPU: that takes Turing or later, a CUPTI that knows the card, and "
          "no vGPU or confidential mode");
  }
}

/// Every GPU that is being sampled, and what they gave since the last reply.
class Samplers {
 public:
  /// `gpus` are ID=UUID.
  Samplers(Nanos period, bool lean, const std::vector<std::string_view>& gpus) {
    std::vector<std::pair<int, std::string>> wanted;
    wanted.reserve(gpus.size());
    for (const std::string_view gpu : gpus) {
      wanted.emplace_back(parse_number(split(gpu, '=').front()).value_or(0), split(gpu, '=').back());
    }
    try {
      const CudaDriver driver;
      const std::vector<std::string> visible = driver.uuids();
      load_cupti(driver.version());
      CUPTI_CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
      for (const auto& [device, uuid] : wanted) open(device, uuid, visible, period, lean);
    } catch (const Error& error) {
      for (const auto& [device, uuid] : wanted) give_up(device, error);
    }
    while (!std::ranges::all_of(samplers_, &Sampler::flowing)) {
      sleep_for(20 * kMillisecond);
      collect();
    }
  }

  void collect() {
    std::erase_if(samplers_, [&](Sampler& sampler) {
      try {
        sampler.collect(batch_);
        return false;
      } catch (const Error& error) {
        give_up(sampler.device(), error);
        return true;
      }
    });
    std::vector<ActivityReading>& readings = batch_.all<ActivityReading>();
    if (readings.size() <= kMostReadingsKept) return;
    batch_.add(Loss{"counter_samples_dropped", static_cast<int64_t>(readings.size())});
    readings.clear();
  }

  /// Whether there will be more to say.
  bool reply() {
    batch_.mark = kNever;
    for (const Sampler& sampler : samplers_) batch_.mark = std::min(batch_.mark, sampler.mark());
    const bool written = write_all(STDOUT_FILENO, encode_reply(batch_));
    batch_.clear();
    return written && !samplers_.empty();
  }

 private:
  void open(int device, const std::string& uuid, const std::vector<std::string>& visible, Nanos period,
            bool lean) {
    const auto found = uuid.empty() ? visible.begin() : std::ranges::find(visible, uuid);
    if (found == visible.end()) {
      // Sampling would lock other people's profilers out of a GPU that is not this user's.
      return explain_missing_shares(device, "not sampled, since CUDA_VISIBLE_DEVICES hides this GPU", batch_);
    }
    try {
      samplers_.emplace_back(device, found - visible.begin(), period, lean, batch_);
    } catch (const Error& error) {
      give_up(device, error);
    }
  }

  void give_up(int device, const Error& error) {
    const std::string reason = explain(error);
    batch_.add(Note{kNoDevice, NoteKind::absent, "counters", reason});
    explain_missing_shares(device, reason, batch_);
  }

  std::list<Sampler> samplers_;
  Batch batch_;
};

/// Ends this process soon after gpuscope, even if a call into the driver hangs.
void follow_parent() {
  pollfd input{STDIN_FILENO, POLLRDHUP, 0};
  while (poll(&input, 1, -1) <= 0) {
  }
  sleep_for(2 * kSecond);
  _exit(1);
}

void serve(Nanos period, bool lean, const std::vector<std::string_view>& gpus) {
  std::signal(SIGPIPE, SIG_IGN);
  std::thread(follow_parent).detach();
  Samplers samplers(period, lean, gpus);
  for (bool asked = true; !asked || samplers.reply();) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    asked = poll(&input, 1, kDrainPeriod / kMillisecond) > 0;
    std::array<char, 64> prompts;
    if (asked && read(STDIN_FILENO, prompts.data(), prompts.size()) <= 0) return;
    samplers.collect();
  }
}

/// A line for each set of each chip's best plan: "CHIP SHARE=METRIC...".
void list_chips() {
  load_cupti(std::nullopt);
  const auto chips =
      CUPTI_CALL(cuptiProfilerHostGetSupportedChips, CUpti_Profiler_Host_GetSupportedChips_Params);
  for (const std::string name : std::span(chips.ppChipNames, chips.numChips)) {
    if (name.starts_with("GV")) continue;  // Volta has no PM sampling.
    const std::optional<Plan> plan = Planner({name}, false).next();
    if (!plan) throw Error(format("no counter set fits {}", name));
    for (const auto& set : plan->turns) {
      std::string line = name;
      for (const Term& term : set->terms()) {
        if (term.share) line += format(" {}={}", name_of(*term.share), term.metric);
      }
      write_all(STDOUT_FILENO, line + '\n');
    }
  }
}

}  // namespace
}  // namespace gpuscope

int main(int argc, char** argv) {
  using namespace gpuscope;
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  try {
    const double period = words.size() > 2 ? parse_number(words[0]).value_or(0) : 0;
    if (words.size() == 1 && words[0] == "--chips") {
      list_chips();
    } else if (period >= 1) {
      serve(static_cast<Nanos>(period), words[1] == "lean", {words.begin() + 2, words.end()});
    } else {
      throw Error("this is the helper of `gpuscope run --counters`; by hand, it only takes --chips");
    }
  } catch (const std::exception& error) {
    warn(error.what());
    return 1;
  }
}
