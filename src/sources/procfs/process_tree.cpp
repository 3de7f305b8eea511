#include "sources/procfs/process_tree.h"

#include <map>
#include <mutex>

#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr int kDeepest = 256;

/// gpuscope's own helpers, with their start times so that a reused pid is not taken for one.
class Helpers {
 public:
  static Helpers& all() {
    static auto* helpers = new Helpers;
    return *helpers;
  }
  void add(int pid, int64_t start_ticks) {
    const std::lock_guard lock(mutex_);
    starts_[pid] = start_ticks;
  }
  bool has(int pid, const ProcessStatus& status) {
    const std::lock_guard lock(mutex_);
    const auto found = starts_.find(pid);
    return found != starts_.end() && found->second == status.start_ticks;
  }

 private:
  std::mutex mutex_;
  std::map<int, int64_t> starts_;
};

void add_numbers(const std::vector<std::string_view>& words, std::vector<int>& numbers) {
  for (const std::string_view word : words) {
    if (const auto number = parse_number(word)) numbers.push_back(static_cast<int>(*number));
  }
}

/// Lists a process's children. Kernels without /proc/PID/task/TID/children need one scan of all processes.
class Children {
 public:
  Children() {
    static const bool listed = read_file(format("/proc/self/task/{}/children", getpid())).has_value();
    if (listed) return;
    by_parent_.emplace();
    const std::vector<std::string> names = list_folder("/proc");
    std::vector<int> pids;
    add_numbers({names.begin(), names.end()}, pids);
    for (const int pid : pids) {
      if (const auto status = read_status(pid)) (*by_parent_)[status->parent].push_back(pid);
    }
  }

  std::vector<int> of(int pid) {
    if (by_parent_) return (*by_parent_)[pid];
    std::vector<int> children;
    for (const std::string& thread : list_folder(format("/proc/{}/task", pid))) {
      add_numbers(split(read_file(format("/proc/{}/task/{}/children", pid, thread)).value_or(""), ' '),
                  children);
    }
    return children;
  }

 private:
  std::optional<std::map<int, std::vector<int>>> by_parent_;
};

}  // namespace

std::optional<ProcessStatus> read_status(int pid) {
  const std::string line = read_file(format("/proc/{}/stat", pid)).value_or("");
  const size_t open = line.find('('), close = line.rfind(") ");  // The name can hold anything.
  if (open == std::string::npos || close == std::string::npos || close < open) return std::nullopt;
  const std::vector<std::string_view> fields = split(std::string_view(line).substr(close + 2), ' ');
  if (fields.size() < 20 || fields[0].empty()) return std::nullopt;
  const auto field = [&](size_t number) {
    return static_cast<int64_t>(parse_number(fields[number - 3]).value_or(0));
  };
  return ProcessStatus{line.substr(open + 1, close - open - 1), fields[0][0], static_cast<int>(field(4)),
                       field(14) + field(15), field(22)};
}

bool in_pid_namespace() {
  const std::string name = read_link("/proc/self/ns/pid");
  return !name.empty() && name != "pid:[4026531836]";  // The kernel's constant for the first namespace.
}

void ProcessTree::follow(int root, bool with_root) {
  with_root_ = with_root;
  root_start_ticks_ = read_status(root).value_or(ProcessStatus{}).start_ticks;
  root_ = root;
}

int ProcessTree::living_root() const {
  const int root = root_;
  if (root == 0 || root == getpid()) return root;
  const std::optional<ProcessStatus> status = read_status(root);
  return status && status->start_ticks != root_start_ticks_ ? 0 : root;
}

void ProcessTree::disown(int pid) {
  if (const auto status = read_status(pid)) Helpers::all().add(pid, status->start_ticks);
}

bool ProcessTree::contains(int pid) const {
  const int root = living_root();
  if (root == 0 || pid == root) return root != 0 && with_root_;
  for (int depth = 0; depth < kDeepest; ++depth) {
    const auto status = read_status(pid);
    if (!status || Helpers::all().has(pid, *status)) return false;
    if (status->parent == root) return true;
    pid = status->parent;
  }
  return false;
}

std::vector<int> ProcessTree::members() const {
  const int root = living_root();
  if (root == 0) return {};
  Children children;
  std::vector<int> waiting{root}, alive;
  for (size_t next = 0; next < waiting.size(); ++next) {
    const int pid = waiting[next];
    const auto status = read_status(pid);
    if (!status || (pid != root && Helpers::all().has(pid, *status))) continue;
    if (status->state != 'Z' && (pid != root || with_root_)) alive.push_back(pid);
    for (const int child : children.of(pid)) waiting.push_back(child);
  }
  return alive;
}

}  // namespace gpuscope
