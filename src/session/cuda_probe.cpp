#include "session/cuda_probe.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "sources/procfs/process_tree.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {

void probe_cuda(Nanos patience, Batch& batch) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return;
  const Descriptor answer(ends[0]);
  Descriptor far_end(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, far_end.get(), STDOUT_FILENO);
  // One that is stuck in the driver must not hold the user's pipes open.
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const std::array<const char*, 3> arguments{"gpuscope", kProbeCommand, nullptr};
  int pid = 0;
  const int error =
      posix_spawn(&pid, "/proc/self/exe", &actions, nullptr, const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  far_end.close();
  if (error != 0) return;
  ProcessTree::disown(pid);

  pollfd waiting{answer.get(), POLLIN, 0};
  std::array<char, 32> text{};
  const bool answered = poll(&waiting, 1, static_cast<int>(patience / kMillisecond)) > 0 &&
                        read(answer.get(), text.data(), text.size() - 1) > 0;
  if (const Maybe code = answered ? parse_number(trim(text.data())) : std::nullopt) {
    batch.add(Evidence{.time = now(), .clue = Clue::probe, .value = static_cast<int64_t>(*code)});
  }
  // Closing the driver takes longer than the answer is worth waiting for.
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, WNOHANG);
}

}  // namespace gpuscope
