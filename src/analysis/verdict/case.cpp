#include "analysis/verdict/case.h"

#include <charconv>
#include <set>

#include "samples/gpu_files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

/// CUDA keeps the entries before the first bad one, and none at all if one is repeated.
bool hides_every_gpu(std::string_view value, const std::vector<Device>& gpus) {
  std::set<std::string_view> seen;
  for (const std::string_view piece : split(value, ',')) {
    const std::string_view entry = trim(piece);
    size_t index = 0;
    const bool numeric = std::from_chars(entry.data(), entry.data() + entry.size(), index).ec == std::errc();
    const auto named = [&](const Device& gpu) { return gpu.uuid.starts_with(entry); };
    const bool valid =
        numeric ? gpus.empty() || index < gpus.size()
                : entry.starts_with("MIG-") ||
                      (entry.starts_with("GPU-") && (gpus.empty() || std::ranges::any_of(gpus, named)));
    if (!valid) break;
    if (!seen.insert(entry).second) return true;
  }
  return seen.empty();
}

}  // namespace

Stage Case::stage() const {
  // A context alone takes memory, so the driver's figure does not show an allocation.
  if (facts.has(Clue::memory)) return Stage::memory;
  if (facts.has(Clue::context) || facts.listing) return Stage::context;
  if (facts.has(Clue::initialised)) return Stage::initialised;
  if (facts.gpus.empty()) return Stage::none;
  return library("libcuda") != nullptr || facts.has(Clue::cuda_starting) ? Stage::library : Stage::driver;
}

const Evidence* Case::library(std::string_view family) const {
  return facts.find(Clue::library, [&](const Evidence& e) { return library_family(e.text) == family; });
}

bool Case::wants_cuda() const {
  const auto cuda = [](const Evidence& e) { return is_cuda_library(e.text) || is_backend(e.text); };
  return facts.has(Clue::cuda_starting) || facts.has(Clue::gpu_code) || facts.has(Clue::backend) ||
         facts.listing || facts.find(Clue::library, cuda) != nullptr;
}

bool Case::other_interface() const {
  return facts.graphics || std::ranges::any_of(kOtherInterfaces, [&](std::string_view name) {
           return library(name) != nullptr;
         });
}

const Evidence* Case::variable(std::string_view name) const {
  return facts.find(Clue::environment, [&](const Evidence& e) { return e.text == name; });
}

const Evidence* Case::node(std::string_view path) const {
  return facts.find(Clue::device_node, [&](const Evidence& e) { return e.text == path; });
}

bool Case::driver_failed_with(int nvml_code) const {
  return facts.gpus.empty() &&
         facts.find(Clue::driver_failed, [&](const Evidence& e) { return e.value == nvml_code; }) != nullptr;
}

std::string Case::failure(std::initializer_list<int> codes) const {
  const auto match = [&](const Evidence& e) { return std::ranges::find(codes, e.value) != codes.end(); };
  if (const Evidence* call = facts.find(Clue::call_failed, match)) {
    return format("{} returned CUDA error {} in process {}.", call->text, call->value, call->pid);
  }
  const Evidence* probe = facts.find(Clue::probe, match);
  return probe != nullptr ? format("cuInit returns CUDA error {} here, in any program.", probe->value) : "";
}

std::optional<std::string> Case::hiding_value() const {
  if (facts.find(Clue::initialised, [](const Evidence& e) { return e.value > 0; }) != nullptr ||
      facts.listing) {
    return {};
  }
  // The witness reads the variable at cuInit; procfs only shows what a process started with.
  const Evidence* set =
      facts.has(Clue::cuda_starting) ? facts.last(Clue::visible_devices) : variable("CUDA_VISIBLE_DEVICES");
  if (set == nullptr) return {};
  const std::string& value = set->clue == Clue::environment ? set->detail : set->text;
  return hides_every_gpu(value, facts.gpus) ? std::optional(value) : std::nullopt;
}

bool Case::gpu_reachable() const {
  const auto opens = [](const Evidence& e) { return e.value == 0 && e.text != "/dev/nvidiactl"; };
  return !facts.gpus.empty() || facts.has(Clue::device_open) ||
         facts.find(Clue::device_node, opens) != nullptr;
}

bool Case::readings_whole() const {
  return std::ranges::none_of(summary.data_loss, [](const auto& entry) { return entry.second > 0; });
}

bool Case::lists_reliable() const {
  const auto plain = [](const Device& gpu) { return gpu.kind == DeviceKind::gpu && !gpu.mig; };
  const auto could_be_ours = [&](const auto& entry) {
    return entry.second.foreign && (attached() || entry.second.newcomer);
  };
  return facts.lists_read && readings_whole() && !facts.lists_failed && node("/dev/dxg") == nullptr &&
         std::ranges::all_of(facts.gpus, plain) && std::ranges::none_of(facts.neighbours, could_be_ours);
}

bool Case::witnessed() const {
  const auto lost = [](const auto& entry) { return entry.first.starts_with("witness") && entry.second > 0; };
  return facts.has(Clue::witness_offered) && !facts.overflowed &&
         std::ranges::none_of(summary.data_loss, lost);
}

bool Case::unwatched_cuda() const {
  const auto arrived = [](const auto& entry) { return entry.second.may_be_ours(); };
  if (!attached() && !witnessed() && library("libcuda") != nullptr &&
      std::ranges::any_of(facts.neighbours, arrived))
    return true;
  return std::ranges::any_of(facts.subjects, [&](const auto& entry) {
    const Subject& subject = entry.second;
    if (subject.watched && !subject.lapsed && witnessed()) return false;
    if (subject.started) return true;
    if (subject.refused) return false;
    // It called cuInit, and was gone before the witness could say what came of that.
    if (subject.watched || subject.lapsed) return !hiding_value();
    if (!subject.opened) return false;
    // An open node with no word from the witness: a failed cuInit, a forked child, or a reader of NVML.
    if (witnessed() && !subject.dropped)
      return !lists_reliable() && !hiding_value() && !facts.has(Clue::cuda_starting);
    // A context can come and go between two polls, though not in a process that was there all along.
    return !attached() || !lists_reliable() || facts.session.pid_namespace;
  });
}

bool Case::gpu_worked() const {
  return std::ranges::any_of(facts.work, [](const auto& entry) { return entry.second.during; });
}

bool Case::gpu_woke() const {
  return std::ranges::any_of(facts.work,
                             [](const auto& entry) { return entry.second.during && !entry.second.before; });
}

Maybe Case::cpu_cores() const {
  const Evidence* cpu = facts.last(Clue::cpu_time);
  if (cpu == nullptr || cpu->time <= facts.start) return {};
  return static_cast<double>(cpu->value) / static_cast<double>(cpu->time - facts.start);
}

std::string Case::neighbours_text(bool newcomers_only) const {
  constexpr size_t kShown = 4;
  std::vector<std::string> parts;
  for (const auto& [pid, neighbour] : facts.neighbours) {
    if (newcomers_only && !neighbour.newcomer) continue;
    const std::string name = neighbour.foreign ? "in another PID namespace" : neighbour.name;
    parts.push_back(name.empty() ? format("pid {}", pid) : format("pid {} ({})", pid, name));
  }
  if (parts.size() <= kShown) return join(parts, ", ");
  return format("{} and {} more", join({parts.begin(), parts.begin() + kShown}, ", "), parts.size() - kShown);
}

}  // namespace gpuscope
