#include "session/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
constexpr int kSignalled = 128;

/// All but faults, and job control, which must stop gpuscope along with the command.
sigset_t handled_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) {
    sigdelset(&signals, signal);
  }
  return signals;
}

// The parent sends environment entries, each ended by a NUL, and then an empty one. The link closes on a
// successful exec; otherwise errno comes back.
[[noreturn]] void await_and_execute(int link, const std::vector<std::string>& command, bool silent) {
  std::string message;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(link, block.data(), block.size())) != 0;) {
    if (size < 0 && errno != EINTR) break;
    if (size > 0) message.append(block.data(), size);
  }
  if (!message.ends_with('\0')) _exit(kNotExecutable);  // gpuscope gave up.
  for (char* entry = message.data(); *entry != '\0'; entry += std::strlen(entry) + 1) putenv(entry);
  if (silent) {
    const Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), fd);
  }
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  send(link, &error, sizeof error, MSG_NOSIGNAL);
  _exit(error == ENOENT ? kNotFound : kNotExecutable);
}

}  // namespace

Child::Child(const std::vector<std::string>& command, bool silent)
    : program_(command.at(0)), handled_(handled_signals()) {
  pthread_sigmask(SIG_BLOCK, &handled_, &mask_before_);
  const struct sigaction by_default {};  // If SIGCHLD were ignored, the exit status would be lost.
  sigaction(SIGCHLD, &by_default, &child_action_before_);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sentinel_.emplace();

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (pid_ = fork()) < 0) {
    throw Error(format("cannot start {}: {}", program_, errno_text()));
  }
  link_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  if (pid_ == 0) {
    link_.close();
    sigaction(SIGCHLD, &child_action_before_, nullptr);
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
    await_and_execute(far_end.get(), command, silent);
  }
  supervisor_ = std::thread([this] { supervise(); });
}

Child::~Child() {
  shutdown(link_.get(), SHUT_RDWR);
  supervisor_.join();
  sentinel_.reset();
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  // Signals that came after the command's end were meant for it, and must not cost the summary.
  const timespec no_wait{};
  while (sigtimedwait(&handled_, nullptr, &no_wait) > 0) {
  }
  sigaction(SIGCHLD, &child_action_before_, nullptr);
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

std::optional<std::string> Child::release(const std::vector<std::string>& environment) {
  std::string message;
  for (const std::string& entry : environment) message.append(entry).push_back('\0');
  message.push_back('\0');
  write_all(link_.get(), message);
  shutdown(link_.get(), SHUT_WR);
  int error = 0;
  if (read(link_.get(), &error, sizeof error) != sizeof error) return std::nullopt;
  errno = error;
  const bool searched = error == ENOENT && program_.find('/') == std::string::npos;
  return format("{}: {}", program_, searched ? "command not found" : errno_text());
}

void Child::supervise() {
  for (bool interrupted = false, signalled = false;;) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&handled_, &info);
    if (signal < 0 || (signal != SIGCHLD && info.si_code == SI_USER && info.si_pid == getpid())) continue;
    if (signal != SIGCHLD) {
      interrupted |= signal == SIGINT;
      signalled |= signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
      const bool reached_it = sentinel_->received_too(signal) && getpgid(pid_) == getpgrp();
      if (!reached_it) kill(pid_, signal);
      continue;
    }
    int status = 0;
    for (int pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid != pid_) continue;
      const int died_of = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      const std::lock_guard lock(mutex_);
      exit_ = {died_of != 0 ? kSignalled + died_of : WEXITSTATUS(status), now(),
               interrupted && died_of == SIGINT, signalled};
      ended_.notify_all();
      return;
    }
  }
}

std::optional<ChildExit> Child::wait_until(Nanos deadline) {
  std::unique_lock lock(mutex_);
  ended_.wait_for(lock, std::chrono::nanoseconds(deadline - now()), [&] { return exit_.has_value(); });
  return exit_;
}

}  // namespace gpuscope
