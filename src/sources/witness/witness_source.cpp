#include "sources/witness/witness_source.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "sources/procfs/process_tree.h"
#include "sources/witness/testimony.h"
#include "sources/witness/wire.h"
#include "util/files.h"
#include "util/text.h"
#include "util/threads.h"

namespace gpuscope {
namespace {

constexpr size_t kLongestTemporaryFolder = 70;  // A socket's whole path has 107 characters at most.
// If analysis stalls, witnesses are left to drop what they cannot send, so memory stays flat.
constexpr size_t kMostWaiting = 4'000'000;

/// A socket in a folder that only this user can enter.
class Mailbox {
 public:
  Mailbox() {
    const char* temporary = getenv("TMPDIR");
    const bool usable =
        temporary != nullptr && *temporary == '/' && strlen(temporary) <= kLongestTemporaryFolder;
    std::string folder = format("{}/gpuscope-XXXXXX", usable ? temporary : "/tmp");
    if (mkdtemp(folder.data()) == nullptr) throw Error(format("cannot make {}: {}", folder, errno_text()));
    folder_ = folder;
    socket_ = Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address{AF_UNIX};
    path().copy(address.sun_path, sizeof address.sun_path - 1);
    const int on = 1;
    if (setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
        bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
      const std::string reason = errno_text();
      rmdir(folder_.c_str());
      throw Error(format("cannot listen on {}: {}", path(), reason));
    }
  }
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() {
    unlink(path().c_str());
    rmdir(folder_.c_str());
  }

  std::string path() const { return folder_ + "/witness"; }
  int fd() const { return socket_.get(); }

  /// The next datagram and the pid that sent it, if one is waiting.
  std::optional<std::pair<int, std::string_view>> receive() {
    iovec data{buffer_.data(), buffer_.size()};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(ucred))];
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(fd(), &message, MSG_CMSG_CLOEXEC);
    if (size < 0) return std::nullopt;
    ucred sender{};
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message))
      std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
    return std::pair(sender.pid, std::string_view(buffer_.data(), size));
  }

 private:
  std::string folder_;
  Descriptor socket_;
  std::string buffer_ = std::string(kLongestDatagram, '\0');
};

class WitnessSource : public Source {
 public:
  explicit WitnessSource(std::vector<Device> gpus) : testimony_(std::move(gpus), now()) {
    listener_ = quiet_thread([this] { listen(); });
  }
  WitnessSource(const WitnessSource&) = delete;
  WitnessSource& operator=(const WitnessSource&) = delete;
  ~WitnessSource() override {
    eventfd_write(stop_.get(), 1);
    listener_.join();
  }

  std::string address() const { return mailbox_.path(); }
  std::string name() const override { return "the witness"; }

  void poll(Batch& batch, Occasion /*occasion*/) override {
    const std::lock_guard lock(mutex_);
    drain();
    std::vector<int> gone = testimony_.speakers();
    std::erase_if(gone, [](int pid) {
      const std::optional<ProcessStatus> status = read_status(pid);
      return status && status->state != 'Z';
    });
    drain();  // Their last words.
    for (const int pid : gone) testimony_.ended(pid, now(), heard_);
    batch.take(heard_);
  }

 private:
  /// False if too much is waiting to be polled.
  bool drain() {
    while (heard_.all<Operation>().size() + heard_.all<Range>().size() < kMostWaiting) {
      const auto datagram = mailbox_.receive();
      if (!datagram) return true;
      testimony_.add(datagram->first, datagram->second, now(), heard_);
    }
    return false;
  }

  // A socket holds only a few datagrams, and senders must not wait for the next poll.
  void listen() {
    std::array<pollfd, 2> watched{{{stop_.get(), POLLIN, 0}, {mailbox_.fd(), POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), -1) >= 0 && watched[0].revents == 0) {
      std::unique_lock lock(mutex_);
      const bool room = drain();
      lock.unlock();
      if (!room) sleep_for(10 * kMillisecond);
    }
  }

  Mailbox mailbox_;
  Descriptor stop_{eventfd(0, EFD_CLOEXEC)};
  std::mutex mutex_;
  Testimony testimony_;
  Batch heard_;
  std::thread listener_;
};

/// On a Jetson, CUPTI can crash a program that may not use the profiler's device.
bool cupti_permitted(const std::vector<Device>& gpus) {
  if (std::ranges::count(gpus, DeviceKind::integrated, &Device::kind) == 0) return true;
  return access("/dev/nvgpu/igpu0/prof", R_OK | W_OK) == 0 ||
         access("/dev/nvhost-prof-gpu", R_OK | W_OK) == 0;
}

bool is_set(const char* variable) { return getenv(variable) != nullptr; }

/// Nsight Compute refuses to run if CUDA_INJECTION64_PATH names a file, since two tools would both want
/// CUPTI. The witness leaves CUPTI to it, so it is named from the driver's own folder, which only dlopen
/// resolves.
std::string for_dlopen_only(const std::string& path) {
  constexpr size_t kDeepestFolder = 24;
  return "$ORIGIN/" + join(std::vector<std::string>(kDeepestFolder, ".."), "/") + path;
}

Witness open_witness(std::vector<Device> gpus, bool kernels, Batch& facts) {
  const std::string library = companion_path("libgpuscope-witness.so");
  if (library.empty()) throw Error("this build has no witness library, which needs CUPTI's headers");
  if (is_set("CUDA_INJECTION64_PATH")) throw Error("another tool has set CUDA_INJECTION64_PATH");
  std::erase_if(gpus, [](const Device& device) { return device.kind == DeviceKind::domain; });
  const Depth depth = !cupti_permitted(gpus) ? Depth::plain : kernels ? Depth::kernels : Depth::brief;
  auto source = std::make_unique<WitnessSource>(std::move(gpus));
  std::vector<std::string> environment{
      "CUDA_INJECTION64_PATH=" + for_dlopen_only(library),
      format("{}={}:{}", kWitnessVariable, name_of(depth), source->address())};
  if (depth == Depth::kernels && !is_set("NVTX_INJECTION64_PATH")) {
    environment.push_back("NVTX_INJECTION64_PATH=" + library);
  } else if (depth == Depth::kernels) {
    facts.add(Note{kNoDevice, NoteKind::absent, "ranges", "another tool has set NVTX_INJECTION64_PATH"});
  }
  return {std::move(environment), std::move(source)};
}

}  // namespace

Witness offer_witness(const std::vector<Device>& devices, bool kernels, Batch& facts) {
  try {
    Witness witness = open_witness(devices, kernels, facts);
    facts.add(Evidence{.time = now(), .clue = Clue::witness_offered});
    if (kernels && !cupti_permitted(devices)) {
      facts.add(
          Note{kNoDevice, NoteKind::absent, "kernels", "tracing on a Jetson needs root or the debug group"});
    }
    return witness;
  } catch (const Error& error) {
    facts.add(Evidence{.time = now(), .clue = Clue::witness_withheld, .text = error.what()});
    if (kernels) facts.add(Note{kNoDevice, NoteKind::absent, "kernels", error.what()});
    return {};
  }
}

}  // namespace gpuscope
