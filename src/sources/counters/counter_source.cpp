#include "sources/counters/counter_source.h"

#include <algorithm>

#include "sources/counters/helper_process.h"
#include "sources/counters/protocol.h"
#include "sources/procfs/process_tree.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Without persistence mode, initialising CUDA takes seconds for each GPU.
constexpr Nanos kTimeToStart = 60 * kSecond;
// A longer wait would hold up the other sources' poll. The rest of the reply is read next time.
constexpr Nanos kTimeToReply = 150 * kMillisecond;
// How far a helper that does not reply may hold analysis back.
constexpr Nanos kLongestLag = 2 * kSecond;

void give_up(const std::vector<int>& devices, const std::string& reason, Batch& batch) {
  batch.add(Note{kNoDevice, NoteKind::absent, "counters", reason});
  for (const int device : devices) explain_missing_shares(device, reason, batch);
}

bool has_gpm(const Device& device, const Batch& facts) {
  return device.kind == DeviceKind::gpu && std::ranges::none_of(facts.all<Note>(), [&](const Note& note) {
           return note.device == device.id && note.kind == NoteKind::absent && note.key == "activity";
         });
}

class CounterSource final : public Source {
 public:
  CounterSource(const std::vector<std::string>& words, std::vector<int> devices)
      : helper_(std::in_place, words), devices_(std::move(devices)) {
    ProcessTree::disown(helper_->pid());
  }

  /// Whether sampling began.
  bool await_start(Batch& facts) {
    receive(now() + kTimeToStart, facts);
    if (helper_ && awaited_) {
      give_up(devices_, "CUPTI did not start sampling within a minute; see `dmesg` for driver errors", facts);
    }
    return helper_ && !awaited_;
  }

  void poll(Batch& batch, Occasion /*occasion*/) override {
    if (!helper_) return;
    if (!std::exchange(awaited_, true)) helper_->prompt();
    receive(now() + kTimeToReply, batch);
    batch.mark = std::clamp(received_.mark, batch.mark - kLongestLag, batch.mark);
  }

  std::string name() const override { return "the counter helper"; }

 private:
  void receive(Nanos deadline, Batch& batch) {
    if (!helper_) return;
    while (awaited_) {
      const std::optional<std::string> line = helper_->read_line(deadline);
      if (!line) break;
      awaited_ = !decode_reply_line(*line, received_);
    }
    batch.take(received_);
    if (helper_->closed()) {
      give_up(devices_, "the counter helper crashed or was killed", batch);
      batch.add(Loss{"counter_helper_lost"});
      received_.mark = kNever;
    }
    if (received_.mark == kNever) helper_.reset();
  }

  std::optional<HelperProcess> helper_;
  std::vector<int> devices_;
  Batch received_;
  bool awaited_ = true;
};

}  // namespace

std::unique_ptr<Source> open_counters(Nanos period, bool every_pipe, Batch& facts) {
  period = std::clamp(period, kShortestCounterPeriod, kLongestCounterPeriod);
  std::vector<std::string> words{companion_path(kCounterHelper), std::to_string(period), "lean"};
  std::vector<int> devices;
  for (const Device& device : facts.all<Device>()) {
    if (device.kind == DeviceKind::domain) continue;
    if (device.mig) {
      give_up({device.id},
              format("GPU {} is partitioned with MIG, where counters are not sampled", device.id), facts);
      continue;
    }
    devices.push_back(device.id);
    if (every_pipe || !has_gpm(device, facts)) words[2] = "all";
    // An integrated GPU is CUDA's first device, and sysfs does not know its UUID.
    words.push_back(format("{}={}", device.id, device.kind == DeviceKind::gpu ? device.uuid : ""));
  }
  if (devices.empty()) return nullptr;
  try {
    if (words.front().empty()) {
      throw Error(
          format("lib/gpuscope/{} is missing: build gpuscope where CUPTI's headers are, as scripts/demo does",
                 kCounterHelper));
    }
    auto source = std::make_unique<CounterSource>(words, devices);
    if (source->await_start(facts)) return source;
  } catch (const Error& error) {
    give_up(devices, error.what(), facts);
  }
  return nullptr;
}

}  // namespace gpuscope
