#include "sources/counters/helper_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "util/text.h"

namespace gpuscope {
namespace {

constexpr Nanos kTimeToExit = 3 * kSecond;

/// Ours, less what would load an outer profiler into the helper.
std::vector<char*> helper_environment() {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("CUDA_INJECTION64_PATH=")) entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  return entries;
}

}  // namespace

HelperProcess::HelperProcess(const std::vector<std::string>& words) {
  const auto cannot_start = [&] { return Error(format("cannot start {}: {}", words.front(), errno_text())); };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw cannot_start();
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);

  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(),
                         [](auto& word) { return const_cast<char*>(word.c_str()); });
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, theirs.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  const int error =
      posix_spawn(&pid_, arguments[0], &files, &attributes, arguments.data(), helper_environment().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) throw cannot_start();
}

HelperProcess::~HelperProcess() {
  socket_.close();
  // `run` reaps every child, so the pid is only ours to kill while waitpid says that it is.
  const Nanos deadline = now() + kTimeToExit;
  while (waitpid(pid_, nullptr, WNOHANG) == 0 && now() < deadline + kSecond) {
    if (now() > deadline) kill(pid_, SIGKILL);
    sleep_for(5 * kMillisecond);
  }
}

void HelperProcess::prompt() { send(socket_.get(), "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

std::optional<std::string> HelperProcess::read_line(Nanos deadline) {
  while (true) {
    if (const size_t end = buffer_.find('\n', taken_); end != std::string::npos) {
      const size_t start = std::exchange(taken_, end + 1);
      return buffer_.substr(start, end - start);
    }
    buffer_.erase(0, std::exchange(taken_, 0));
    if (closed_) return std::nullopt;
    pollfd readable{socket_.get(), POLLIN, 0};
    const int ready =
        poll(&readable, 1, static_cast<int>(std::max<Nanos>(0, deadline - now()) / kMillisecond));
    if (ready == 0) return std::nullopt;
    std::array<char, 16384> block;
    const ssize_t size = ready > 0 ? read(socket_.get(), block.data(), block.size()) : -1;
    if (size > 0) buffer_.append(block.data(), size);
    closed_ = size == 0 || (size < 0 && errno != EINTR);
  }
}

}  // namespace gpuscope
