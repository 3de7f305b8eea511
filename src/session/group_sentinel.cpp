#include "session/group_sentinel.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "sources/procfs/process_tree.h"
#include "util/clock.h"

namespace gpuscope {
namespace {

// A sender may go through the group one process at a time, as systemd and Slurm do.
constexpr Nanos kStagger = 30 * kMillisecond;
constexpr int kAnswerPatience_ms = 1000;

[[noreturn]] void serve(int link, size_t command_line_size) {
  // Under our name, `pkill gpuscope` would look like a signal for the group.
  prctl(PR_SET_NAME, "signal-watch");
  std::memset(program_invocation_name, 0, command_line_size);
  for (char signal = 0; read(link, &signal, 1) == 1;) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    const timespec wait = to_timespec(kStagger);
    const char received = sigtimedwait(&wanted, nullptr, &wait) == signal ? 1 : 0;
    if (write(link, &received, 1) != 1) break;
  }
  _exit(0);
}

}  // namespace

GroupSentinel::GroupSentinel() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  link_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  const std::string command_line = read_file("/proc/self/cmdline").value_or("");
  // Under an emulator or an explicit loader, the kernel's command line is not the one that we were given.
  const bool ours = command_line.starts_with(std::string(program_invocation_name) + '\0');
  pid_ = fork();
  if (pid_ == 0) {
    link_.close();
    serve(far_end.get(), ours ? command_line.size() : 0);
  }
  ProcessTree::disown(pid_);
}

GroupSentinel::~GroupSentinel() {
  shutdown(link_.get(), SHUT_RDWR);
  if (pid_ > 0) waitpid(pid_, nullptr, 0);
}

bool GroupSentinel::received_too(int signal) {
  auto message = static_cast<char>(signal);
  pollfd answer{link_.get(), POLLIN, 0};
  return send(link_.get(), &message, 1, MSG_NOSIGNAL) == 1 && poll(&answer, 1, kAnswerPatience_ms) == 1 &&
         read(link_.get(), &message, 1) == 1 && message == 1;
}

}  // namespace gpuscope
