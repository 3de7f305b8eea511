#include "witness/outbox.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <cerrno>

#include "util/files.h"

namespace gpuscope::witness {
namespace {

constexpr timeval kPatience{0, 250'000};
// Ranges named by their iteration would otherwise fill the memory.
constexpr size_t kMostNames = 200'000;

struct Destination {
  std::optional<Depth> depth;
  sockaddr_un address{AF_UNIX};
  int64_t sender = now();

  Destination() {
    const char* variable = getenv(kWitnessVariable);
    const std::string_view setting = variable != nullptr ? variable : "";
    const size_t colon = setting.find(':');
    if (colon == std::string_view::npos) return;
    depth = from_name<Depth>(setting.substr(0, colon));
    setting.substr(colon + 1).copy(address.sun_path, sizeof address.sun_path - 1);
  }
};

const Destination& destination() {
  static const Destination read_once;
  return read_once;
}

std::atomic<int64_t> g_dropped = 0;
std::atomic<Journal*> g_journal = new Journal;

bool send_datagram(std::string_view datagram, bool may_wait) {
  const Descriptor link(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  setsockopt(link.get(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience);
  const auto* address = reinterpret_cast<const sockaddr*>(&destination().address);
  const int flags = MSG_NOSIGNAL | (may_wait ? 0 : MSG_DONTWAIT);
  return TEMP_FAILURE_RETRY(
             sendto(link.get(), datagram.data(), datagram.size(), flags, address, sizeof(sockaddr_un))) >= 0;
}

}  // namespace

std::optional<Depth> depth() { return destination().depth; }

void send(const Batch& batch) {
  const int errno_before = errno;
  encode_datagrams(destination().sender, batch, [](std::string_view datagram) {
    if (!send_datagram(datagram, g_dropped == 0)) ++g_dropped;
  });
  if (const int64_t dropped = g_dropped.exchange(0)) {
    Batch confession;
    confession.add(Loss{"witness_messages", dropped});
    encode_datagrams(destination().sender, confession, [&](std::string_view datagram) {
      if (!send_datagram(datagram, false)) g_dropped += dropped;
    });
  }
  errno = errno_before;
}

void report(Clue clue, std::string text, int64_t value, int device) {
  Batch batch;
  batch.add(Evidence{.time = now(), .device = device, .clue = clue, .text = std::move(text), .value = value});
  send(batch);
}

void report_no_trace(std::string reason) {
  Batch batch;
  batch.add(Note{.text = std::move(reason)});
  if (depth() == Depth::kernels) send(batch);
}

Journal& Journal::get() { return *g_journal; }

void Journal::start_afresh() { g_journal = new Journal; }

uint32_t Journal::name(uint32_t parent, std::string_view text) {
  key_.assign(reinterpret_cast<const char*>(&parent), sizeof parent).append(text);
  if (const auto known = names_.find(key_); known != names_.end()) return known->second;
  constexpr std::string_view kOverflow = "(further names)";
  if (names_.size() >= kMostNames && (parent != 0 || text != kOverflow)) return name(0, kOverflow);
  const auto id = static_cast<uint32_t>(names_.size() + 1);
  names_.emplace(key_, id);
  pending.add(Name{id, parent, std::string(text)});
  return id;
}

void Journal::flush() {
  const std::lock_guard in_order(sending_);  // A name must arrive before its first use.
  Batch batch;
  {
    const std::lock_guard lock(mutex);
    std::swap(batch, pending);
  }
  send(batch);
}

}  // namespace gpuscope::witness
