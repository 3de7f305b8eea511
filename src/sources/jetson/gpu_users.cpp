#include "sources/jetson/gpu_users.h"

#include <map>

#include "sources/logs/cells.h"
#include "sources/sysfs.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// The control node alone is only a driver that was initialised. Channels made through it are anonymous
// files named after the GPU, such as "anon_inode:nvhost-17000000.gv11b-fd7".
bool is_channel(std::string_view target) {
  for (const std::string_view node : {"/dev/nvhost-gpu", "/dev/nvhost-as-gpu", "/dev/nvhost-tsg-gpu",
                                      "/igpu0/channel", "/igpu0/as", "/igpu0/tsg"}) {
    if (target.ends_with(node)) return true;
  }
  return target.starts_with("anon_inode:nv") &&
         std::ranges::any_of(std::array{"gpu", "gk20a", "gm20b", "gp10b", "gv11b", "ga10b"},
                             [&](const char* gpu) { return target.find(gpu) != std::string_view::npos; });
}

}  // namespace

void read_nvmap(const std::string& path, StateReading& state, Batch& batch) {
  const std::string table = read_word(path);
  state.listed = !table.empty();
  std::map<int, double> bytes;
  for (const std::string_view line : split(table, '\n')) {
    // From the right, since a process's name can have spaces.
    const Cells words = split_cells(line, ' ');
    if (words.size() < 4 || !words.back().ends_with('K')) continue;
    const Maybe pid = parse_number(words[words.size() - 2]);
    const Maybe kibibytes = parse_number(words.back().substr(0, words.back().size() - 1));
    if (pid > 0 && pid < 1e9 && kibibytes > 0) bytes[static_cast<int>(*pid)] += *kibibytes * 1024;
  }
  for (const auto& [pid, size] : bytes)
    batch.add(ProcessReading{.time = state.time, .device = state.device, .pid = pid, .memory_bytes = size});
}

void ChannelWatch::read(Nanos time, Batch& batch) {
  if (!tree_) return;
  const std::vector<int> members = tree_->members();
  for (const int pid : members) {
    if (holders_.contains(pid)) continue;
    if (std::ranges::none_of(entries_of(format("/proc/{}/fd", pid)), is_channel, read_link)) continue;
    holders_.insert(pid);
    batch.add(Evidence{time, pid, device_, Clue::context});
  }
  std::erase_if(holders_, [&](int pid) {
    const bool gone = std::ranges::count(members, pid) == 0;
    if (gone) batch.add(Evidence{time, pid, kNoDevice, Clue::exited});
    return gone;
  });
}

}  // namespace gpuscope
