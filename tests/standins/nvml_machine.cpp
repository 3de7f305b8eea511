#include "standins/nvml_machine.h"

#include <unistd.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>

namespace standin {

using namespace gpuscope;

namespace {

constexpr Nanos kRow = 20 * kMillisecond;
constexpr Nanos kStep = 4 * kMillisecond;

void blend(Reading& sum, const Reading& part, double weight) {
  sum.power_mw += weight * part.power_mw;
  sum.clock_mhz += weight * part.clock_mhz;
  sum.temperature_c += weight * part.temperature_c;
  sum.reasons = std::max(sum.reasons, part.reasons);
  for (const auto& [id, value] : part.gpm) sum.gpm[id] += weight * value;
}

bool alive(int pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), line);
  return !line.empty() && line.find(") Z ") == std::string::npos;
}

}  // namespace

Machine& Machine::current() {
  static Machine& machine = *new Machine;
  if (machine.folder_.empty()) {
    const char* folder = getenv("STANDIN_MACHINE");
    machine.folder_ = std::string(folder != nullptr ? folder : "") + '/';
    machine.read_loads();
  }
  if (now() - machine.refreshed_ < 5 * kMillisecond) return machine;
  machine.settings_.clear();
  std::ifstream settings(machine.folder_ + "settings");
  for (std::string name; std::getline(settings, name, '=');) std::getline(settings, machine.settings_[name]);
  machine.bury_the_dead();
  machine.read_timeline();
  machine.refreshed_ = now();
  return machine;
}

void Machine::read_loads() {
  using namespace nvml;
  std::ifstream file(folder_ + "loads");
  std::string load;
  std::getline(file, load);
  for (Reading r; file >> load >> r.power_mw >> r.clock_mhz >> r.temperature_c >> r.reasons;) {
    for (const GpmId id : {kGpmGraphics, kGpmSm, kGpmOccupancy, kGpmInteger, kGpmTensor, kGpmDram, kGpmFp64,
                           kGpmFp32, kGpmFp16}) {
      file >> r.gpm[id];
    }
    loads_[load].push_back(r);
  }
}

void Machine::read_timeline() {
  std::ifstream file(folder_ + "timeline");
  file.seekg(timeline_read_);
  for (std::string line; std::getline(file, line) && !file.eof(); timeline_read_ = file.tellg()) {
    Nanos time = 0;
    int gpu = 0, listed = 0, real = 0;
    std::string load;
    std::istringstream(line) >> time >> gpu >> listed >> real >> load;
    if (!timeline_[gpu].empty()) time = std::max(time, timeline_[gpu].rbegin()->first);
    Stretch next{stretch(gpu, time).processes, {}, stretch(gpu, time).profiled};
    if (load.starts_with("counters_")) {
      next.profiled = load == "counters_on";
    } else if (load == "gone") {
      next.processes.erase(listed);
    } else {
      next.processes[listed] = load;
    }
    real_pids_[{gpu, listed}] = load == "gone" ? 0 : real;
    for (const auto& [pid, running] : next.processes) ++next.loads[running];
    if (next.loads.size() > 1) next.loads.erase("open");
    if (next.loads.empty()) next.loads["vacant"] = 1;
    timeline_[gpu][time] = std::move(next);
  }
}

void Machine::bury_the_dead() {
  for (const auto& [key, real] : real_pids_) {
    if (real == 0 || alive(real)) continue;
    std::ofstream(folder_ + "timeline", std::ios::app)
        << now() << ' ' << key.first << ' ' << key.second << " 0 gone\n";
  }
}

std::string Machine::setting(const std::string& name, const std::string& otherwise) const {
  return settings_.contains(name) ? settings_.at(name) : otherwise;
}

int Machine::number(const std::string& name, int otherwise) const {
  return std::stoi(setting(name, std::to_string(otherwise)));
}

bool Machine::lists(const std::string& name, const std::string& item) const {
  return (',' + setting(name) + ',').find(',' + item + ',') != std::string::npos;
}

const Machine::Stretch& Machine::stretch(int gpu, Nanos time) const {
  static const Stretch& vacant = *new Stretch{{}, {{"vacant", 1}}};
  if (!timeline_.contains(gpu)) return vacant;
  const auto after = timeline_.at(gpu).upper_bound(time);
  return after == timeline_.at(gpu).begin() ? vacant : std::prev(after)->second;
}

const std::map<int, std::string>& Machine::processes(int gpu, Nanos time) const {
  return stretch(gpu, time).processes;
}

const Reading& Machine::row(const std::string& load, Nanos time) const {
  const std::vector<Reading>& rows = loads_.at(load);
  return rows[std::abs(time) / kRow % rows.size()];
}

Reading Machine::at(int gpu, Nanos time) const {
  double running = 0;
  for (const auto& [load, count] : stretch(gpu, time).loads) running += count;
  Reading reading{stretch(gpu, time).profiler_mw()};
  for (const auto& [load, count] : stretch(gpu, time).loads) blend(reading, row(load, time), count / running);
  return reading;
}

double Machine::power_mw(int gpu, Nanos time) const {
  double running = 0, sum = 0;
  for (const auto& [load, count] : stretch(gpu, time).loads)
    running += count, sum += count * row(load, time).power_mw;
  return sum / running + stretch(gpu, time).profiler_mw();
}

double Machine::sensed_mw(int gpu, Nanos time) const {
  constexpr int kLag_ms = 4, kTau_ms = 12;
  double sum = 0, weights = 0;
  for (int age = 0; age < 8 * kTau_ms; ++age) {
    const double weight = std::exp(-(age + 0.5) / kTau_ms);
    sum += weight * power_mw(gpu, time - (kLag_ms + age) * kMillisecond - kMillisecond / 2);
    weights += weight;
  }
  return sum / weights;
}

Reading Machine::mean(int gpu, Nanos start, Nanos end) const {
  const Nanos steps = std::max<Nanos>(1, (end - start) / kStep);
  Reading reading;
  for (Nanos i = 0; i < steps; ++i) blend(reading, at(gpu, start + i * kStep + kStep / 2), 1.0 / steps);
  return reading;
}

Status obstacle(Handle handle, const char* feature) {
  const std::string gpu = std::to_string(index_of(handle));
  for (;; sleep_for(20 * kMillisecond)) {
    const std::lock_guard lock(Machine::mutex);
    const Machine& machine = Machine::current();
    if (machine.lists("hung", gpu)) continue;
    if (const std::string log = machine.setting("call_log"); !log.empty()) {
      std::ofstream(log, std::ios::app) << feature << '\n';
    }
    if (machine.lists("lost", gpu)) return machine.number("lost_status", nvml::kGpuLost);
    return machine.lists("without", feature) ? nvml::kNotSupported : nvml::kSuccess;
  }
}

Status list_processes(Handle handle, unsigned* count, void* records, size_t record_size) {
  return serve(handle, "processes", [&](const Machine& machine, int gpu) {
    std::vector<nvml::ProcessHead> heads;
    for (const auto& [pid, load] : machine.processes(gpu, now())) {
      const uint64_t memory =
          machine.lists("without", "process_memory") ? nvml::kNotAvailable : kContextBytes;
      if (!machine.lists("unlisted", std::to_string(pid)))
        heads.push_back({static_cast<unsigned>(pid), memory});
    }
    if (std::exchange(*count, heads.size()) < heads.size()) return nvml::kInsufficientSize;
    const size_t size = machine.number("record_size", static_cast<int>(record_size));
    for (size_t i = 0; i < heads.size(); ++i) {
      char* record = static_cast<char*>(records) + i * size;
      std::memset(record, 0, size);
      std::memcpy(record, &heads[i], sizeof heads[i]);
      if (size > sizeof heads[i]) std::memset(record + sizeof heads[i], 0xff, 8);  // No MIG instance.
    }
    return nvml::kSuccess;
  });
}

}  // namespace standin
