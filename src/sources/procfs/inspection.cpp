#include "sources/procfs/inspection.h"

#include <cerrno>

#include "samples/gpu_files.h"
#include "sources/procfs/machine.h"
#include "sources/procfs/process_tree.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// Bounds for a build or a test suite, which can run any number of programs.
constexpr size_t kMostGiven = 4096;
constexpr size_t kMostLibraries = 4096;
constexpr size_t kMostPrograms = 64;

void insert_within(std::set<std::string>& set, std::string_view text, size_t limit) {
  if (set.size() < limit && !text.empty()) set.emplace(text);
}

/// Changes when a library is mapped or a program executed. Reading the map itself holds a lock that stalls
/// the process's page faults, so it is read only then.
std::string code_size(int pid) {
  const std::string status = read_file(format("/proc/{}/status", pid)).value_or("");
  std::string size;
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with("VmExe") || line.starts_with("VmLib")) size += line;
  }
  return size.empty() ? status : size;  // gVisor has neither.
}

std::string environment_of(int pid) { return read_file(format("/proc/{}/environ", pid)).value_or(""); }

}  // namespace

Inspection::Inspection(std::string witness)
    : witness_(std::move(witness)), inherited_sockets_(read_open_files(getpid()).sockets) {}

Nanos Inspection::cpu_time() const { return cpu_ticks_ * (kSecond / sysconf(_SC_CLK_TCK)); }

void Inspection::add_once(Evidence evidence, Batch& batch) {
  const std::string key =
      format("{} {} {} {}", name_of(evidence.clue), evidence.text, evidence.detail, evidence.value);
  const bool room = given_.size() < kMostGiven || evidence.clue != Clue::process;
  evidence.time = now();
  if (room && given_.insert(key).second) batch.add(std::move(evidence));
}

void Inspection::look(const std::vector<int>& members, const std::set<int>& neighbours, Batch& batch) {
  const std::set<int> alive(members.begin(), members.end());
  std::erase_if(known_, [&](const auto& entry) { return !alive.contains(entry.first); });
  for (const int pid : members) look_at(pid, known_[pid], batch);
  if (!neighbours.empty()) find_servers(neighbours, batch);
  looked_ = true;
}

void Inspection::look_at(int pid, Known& known, Batch& batch) {
  const std::optional<ProcessStatus> status = read_status(pid);
  if (!status) return;
  const bool first_sight = known.start_ticks != status->start_ticks || known.code_size.empty();
  if (first_sight) known = {status->start_ticks, looked_ ? 0 : status->cpu_ticks};
  cpu_ticks_ += status->cpu_ticks - std::exchange(known.cpu_ticks, status->cpu_ticks);
  add_once({.pid = pid, .clue = Clue::process, .text = status->name}, batch);

  if (std::string size = code_size(pid); size != known.code_size) {
    known.code_size = std::move(size);
    read_maps(pid, status->name, batch);
    read_environment(pid, batch);
    insert_within(files_.programs, read_link(format("/proc/{}/exe", pid)), kMostPrograms);
  }
  OpenFiles open = read_open_files(pid);
  known.sockets = std::move(open.sockets);
  // CUDA's descriptors close on exec, so a new process that shares its parent's was forked from it.
  const auto parent = known_.find(status->parent);
  const auto inherited = [&](const std::string& path) {
    return is_cuda_node(path) && parent->second.devices.contains(path);
  };
  if (first_sight && looked_ && parent != known_.end() && std::ranges::any_of(open.devices, inherited)) {
    add_once({.pid = pid, .clue = Clue::forked}, batch);
  }
  read_devices(pid, open.devices, known, batch);
}

void Inspection::read_maps(int pid, const std::string& name, Batch& batch) {
  const Result<std::string> maps = read_file(format("/proc/{}/maps", pid));
  if (!maps) {
    if (errno == EACCES || errno == EPERM)
      add_once({.pid = pid, .clue = Clue::unreadable, .text = name}, batch);
    return;
  }
  std::string_view previous;
  for (const std::string_view line : split(*maps, '\n')) {
    std::string_view path = line.substr(std::min(line.size(), line.find('/')));
    if (path == std::exchange(previous, path) || file_name(path).find(".so") == std::string_view::npos)
      continue;
    // An upgrade leaves running programs with the old file.
    if (path.ends_with(" (deleted)")) path.remove_suffix(sizeof " (deleted)" - 1);
    insert_within(files_.libraries, path, kMostLibraries);
    if (bears_on_gpu(path)) add_once({.pid = pid, .clue = Clue::library, .text = std::string(path)}, batch);
  }
}

void Inspection::read_environment(int pid, Batch& batch) {
  const std::string environment = environment_of(pid);
  Batch variables;
  for (const std::string_view entry : split(environment, '\0')) {
    note_variable(entry, pid, variables);
    files_.add_variable(entry);
  }
  for (Evidence& variable : variables.all<Evidence>()) add_once(std::move(variable), batch);
}

void Inspection::read_devices(int pid, const std::vector<std::string>& devices, Known& known,
                              Batch& batch) const {
  for (const std::string& path : devices) {
    if (!(is_cuda_node(path) || is_generic_gpu_node(path)) || !known.devices.insert(path).second) continue;
    batch.add(Evidence{.time = now(), .pid = pid, .clue = Clue::device_open, .text = path});
    if (!witness_.empty() && environment_of(pid).find(witness_) == std::string::npos) {
      batch.add(Evidence{.time = now(), .pid = pid, .clue = Clue::witness_dropped});
    }
  }
}

void Inspection::find_servers(const std::set<int>& neighbours, Batch& batch) {
  std::set<uint64_t> own = inherited_sockets_;
  for (const auto& [pid, known] : known_) own.insert(known.sockets.begin(), known.sockets.end());
  std::erase_if(traced_sockets_, [&](uint64_t socket) { return !own.contains(socket); });
  for (const auto& [pid, known] : known_) {
    std::set<uint64_t> fresh;
    for (const uint64_t socket : known.sockets) {
      if (!inherited_sockets_.contains(socket) && traced_sockets_.insert(socket).second) fresh.insert(socket);
    }
    if (fresh.empty()) continue;
    for (const Peer& peer : local_peers(pid, fresh)) {
      if (own.contains(peer.socket)) continue;
      // A server often leaves the GPU to a child of its own, as ollama and vLLM do.
      const auto serves = [&](int neighbour) {
        const int parent = read_status(neighbour).value_or(ProcessStatus{}).parent;
        return read_open_files(neighbour).sockets.contains(peer.socket) ||
               (parent > 1 && !peer.address.empty() && read_open_files(parent).sockets.contains(peer.socket));
      };
      const auto server = std::ranges::find_if(neighbours, serves);
      // Every program has Unix sockets to the system's own services.
      if (server == neighbours.end() && peer.address.empty()) continue;
      add_once({.pid = pid,
                .clue = Clue::connected,
                .text = peer.address.empty() ? "a Unix socket" : peer.address,
                .value = server != neighbours.end() ? *server : 0},
               batch);
    }
  }
}

}  // namespace gpuscope
