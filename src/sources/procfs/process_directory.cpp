#include "sources/procfs/process_directory.h"

#include <pwd.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>

#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr Nanos kRecheck = 5 * kSecond;
constexpr Nanos kForget = 2500 * kMillisecond;

bool has_gpu_open(int pid) {
  const std::string folder = format("/proc/{}/fd/", pid);
  return std::ranges::any_of(list_folder(folder), [&](const std::string& fd) {
    const std::string target = read_link(folder + fd);
    return target.ends_with("/nvidiactl") || target == "/dev/dxg" || target.starts_with("/dev/nv");
  });
}

std::string command_line(int pid) {
  const std::string raw = read_file(format("/proc/{}/cmdline", pid)).value_or("");
  const std::vector<std::string_view> words = split(trim(raw), '\0');
  return join({words.begin(), words.end()}, " ");
}

}  // namespace

const std::string& ProcessDirectory::user_name(unsigned uid) {
  const auto [entry, is_new] = users_.try_emplace(uid, std::to_string(uid));
  passwd record{}, *found = nullptr;
  std::array<char, 4096> strings{};
  // A fully static program cannot load the system's name services.
  if (is_new && getauxval(AT_BASE) != 0) getpwuid_r(uid, &record, strings.data(), strings.size(), &found);
  if (found != nullptr) entry->second = found->pw_name;
  return entry->second;
}

void ProcessDirectory::look_up(const ProcessReading& process, Entry& entry, const ProcessTree& tree,
                               Batch& batch) {
  const int pid = process.pid;
  const std::optional<ProcessStatus> status = read_status(pid);
  // A living process with the pid of one that has exited is someone else.
  const auto heard = witnessed_.find(pid);
  const bool witnessed =
      heard != witnessed_.end() && (heard->second == kNever || !status || status->state == 'Z');
  if (!status && entry.start_ticks >= 0) return;  // It is on its way out.
  if (status && status->start_ticks == entry.start_ticks) {
    if (entry.owner == Owner::other && tree.contains(pid)) entry.owner = Owner::own;
    return;
  }
  // Inside a container the driver may give the host's pids, which can equal unrelated ones here.
  if (namespaced_ && !witnessed && !(status && has_gpu_open(pid))) return void(entry.owner = Owner::foreign);
  entry.owner = witnessed || tree.contains(pid) ? Owner::own : Owner::other;
  if (!status) return;
  entry.start_ticks = status->start_ticks;
  ProcessIdentity identity{.time = process.time, .pid = pid, .name = status->name};
  if (struct stat folder{}; stat(format("/proc/{}", pid).c_str(), &folder) == 0)
    identity.user = user_name(folder.st_uid);
  if (command_lines_) {
    identity.command = command_line(pid);
    identity.cgroup = read_file(format("/proc/{}/cgroup", pid)).value_or("");
  }
  batch.add(identity);
}

void ProcessDirectory::label(Batch& batch, const ProcessTree& tree) {
  const Nanos time = now();
  for (const Evidence& evidence : batch.all<Evidence>()) {
    if (evidence.clue == Clue::cuda_starting) witnessed_[evidence.pid] = kNever;
    if (evidence.clue == Clue::exited && witnessed_.contains(evidence.pid)) witnessed_[evidence.pid] = time;
  }
  for (ProcessReading& process : batch.all<ProcessReading>()) {
    Entry& entry = entries_[process.pid];
    // A pid that left the list and came back may have been reused.
    const bool settled =
        entry.start_ticks >= 0 && entry.listed >= last_list_ && time - entry.checked < kRecheck;
    if (!settled) look_up(process, entry, tree, batch), entry.checked = time;
    entry.listed = time;
    process.owner = entry.owner;
  }
  if (!batch.all<StateReading>().empty()) last_list_ = time;
  std::erase_if(entries_, [&](const auto& entry) { return time - entry.second.listed > kForget; });
  std::erase_if(witnessed_, [&](const auto& entry) { return time - entry.second > kForget; });
}

}  // namespace gpuscope
