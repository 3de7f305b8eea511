#include "sources/procfs/machine.h"

#include <sys/stat.h>

#include <cerrno>

#include "samples/gpu_files.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr std::array<std::string_view, 6> kVariables{"CUDA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES",
                                                     "JAX_PLATFORMS",        "JAX_PLATFORM_NAME",
                                                     "NUMBA_DISABLE_CUDA",   "NUMBA_ENABLE_CUDASIM"};
constexpr std::array kContainerMarks{"/.dockerenv", "/run/.containerenv", "/.singularity.d",
                                     "/run/secrets/kubernetes.io", "/run/systemd/container"};
constexpr const char* kSecureBoot =
    "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";

std::string contents(const std::string& path) { return std::string(trim(read_file(path).value_or(""))); }

bool is_gpu_node(const std::string& path) {
  constexpr std::string_view kCard = "/dev/nvidia";
  return path == "/dev/nvidiactl" || path == "/dev/nvidia-uvm" || path == "/dev/dxg" ||
         path == "/dev/nvhost-ctrl-gpu" ||
         (path.starts_with(kCard) && parse_number(path.substr(kCard.size())));
}

// From the file, not getgrgid: the group is the container's, and a directory service can hang.
std::string group_name(const std::string& root, const std::string& path) {
  struct stat node {};
  if (stat(path.c_str(), &node) != 0) return "";
  const std::string groups = contents(root + "/etc/group");
  for (const std::string_view line : split(groups, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() > 2 && fields[2] == std::to_string(node.st_gid)) return std::string(fields[0]);
  }
  return "";
}

}  // namespace

void examine_machine(const std::string& root, Batch& batch) {
  const std::string bus = root + "/sys/bus/pci/devices/";
  for (const std::string& address : list_folder(bus)) {
    const std::string folder = bus + address;
    // Class 3 is display controllers; a card's audio function and an NVSwitch are not.
    if (contents(folder + "/vendor") != "0x10de" || !contents(folder + "/class").starts_with("0x03"))
      continue;
    batch.add(Evidence{.time = now(),
                       .clue = Clue::pci_gpu,
                       .text = address,
                       .detail = std::string(file_name(read_link(folder + "/driver")))});
  }
  if (const std::string version = contents(root + "/sys/module/nvidia/version"); !version.empty()) {
    batch.add(Evidence{.time = now(), .clue = Clue::kernel_module, .text = version});
  }
  if (read_file(root + kSecureBoot).value_or("").ends_with('\1')) {
    batch.add(Evidence{.time = now(), .clue = Clue::secure_boot});
  }
}

void examine_surroundings(const std::string& root, int pid, Batch& batch) {
  for (const std::string& name : list_folder(root + "/dev")) {
    const std::string path = "/dev/" + name;
    if (!is_gpu_node(path)) continue;
    // access() asks the device cgroup too, which refuses with EPERM where a file's mode gives EACCES.
    const int error = access((root + path).c_str(), R_OK | W_OK) == 0 ? 0 : errno;
    batch.add(Evidence{.time = now(),
                       .pid = pid,
                       .clue = Clue::device_node,
                       .text = path,
                       .value = error,
                       .detail = error != 0 ? group_name(root, root + path) : ""});
  }
  for (const char* mark : kContainerMarks) {
    if (access((root + mark).c_str(), F_OK) != 0) continue;
    return batch.add(Evidence{.time = now(), .pid = pid, .clue = Clue::container, .text = mark});
  }
}

void note_variable(std::string_view entry, int pid, Batch& batch) {
  const size_t equals = entry.find('=');
  if (equals == std::string_view::npos || !is_one_of(entry.substr(0, equals), kVariables)) return;
  batch.add(Evidence{.time = now(),
                     .pid = pid,
                     .clue = Clue::environment,
                     .text = std::string(entry.substr(0, equals)),
                     .detail = std::string(entry.substr(equals + 1))});
}

void note_own_environment(Batch& batch) {
  for (char** entry = environ; *entry != nullptr; ++entry) note_variable(*entry, 0, batch);
}

}  // namespace gpuscope
