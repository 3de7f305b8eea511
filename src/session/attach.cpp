#include "session/attach.h"

#include <sys/stat.h>

#include "session/inquiry.h"
#include "session/interrupt.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

/// The value of one line of /proc/PID/status.
Maybe status_value(int pid, const std::string& key) {
  const std::string status = read_file(format("/proc/{}/status", pid)).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(key + ":")) return parse_number(trim(line.substr(key.size() + 1)));
  }
  return {};
}

// A process whose main thread has exited shows as a zombie while its other threads run.
bool alive(int pid, int64_t start_ticks) {
  const std::optional<ProcessStatus> status = read_status(pid);
  return status && status->start_ticks == start_ticks &&
         (status->state != 'Z' || status_value(pid, "Threads") > 1);
}

/// Someone else's command line can hold secrets that a recording should not, so theirs is only named.
std::string command_of(int pid, const ProcessStatus& status) {
  std::string line = read_file(format("/proc/{}/cmdline", pid)).value_or("");
  while (line.ends_with('\0')) line.pop_back();
  struct stat folder {};
  if (line.empty() || stat(format("/proc/{}", pid).c_str(), &folder) != 0 || folder.st_uid != getuid())
    return status.name;
  const std::vector<std::string_view> words = split(line, '\0');
  return shell_quoted({words.begin(), words.end()});
}

}  // namespace

Summary attach_measured(int pid, std::optional<Nanos> duration, MonitorOptions options) {
  const std::optional<ProcessStatus> status = read_status(pid);
  if (!status) throw Error(format("there is no process {}", pid));
  if (!alive(pid, status->start_ticks)) throw Error(format("process {} has already ended", pid));
  // The driver lists processes, so a thread's id would never be seen on the GPU.
  if (const Maybe process = status_value(pid, "Tgid"); process && *process != pid) {
    throw Error(format("{} is a thread; its process is {:.0f}", pid, *process));
  }
  options.mode = Mode::attach;
  options.command = command_of(pid, *status);
  ProcessTree::disown(getpid());  // The target may be the shell that started us.
  options.sources.tree = std::make_shared<ProcessTree>();
  options.sources.tree->follow(pid, true);
  Monitor monitor(options);
  const Nanos start = now();
  const Nanos deadline = duration ? start + *duration : kNever;
  monitor.start(start);
  Inquiry inquiry(monitor, options.sources, {pid});
  while (sleep_until(std::min(monitor.next_poll(), deadline)) && now() < deadline &&
         alive(pid, status->start_ticks)) {
    inquiry.poll();
  }
  return inquiry.finish(std::nullopt, now());
}

}  // namespace gpuscope
