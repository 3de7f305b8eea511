#include "sources/rapl/rapl_source.h"

#include "sources/sysfs.h"
#include "util/text.h"

namespace gpuscope {
namespace {

// After a board's rails.
constexpr int kFirstRaplDomain = kFirstDomain + 100;

struct Counter {
  int device = 0;
  std::string file;
  Maybe range_uj;  // It wraps there, every few minutes under load.
  Maybe last_uj;
  int64_t total_uj = 0;
};

class RaplSource : public Source {
 public:
  explicit RaplSource(std::vector<Counter> counters) : counters_(std::move(counters)) {}

  std::string name() const override { return "the CPU's energy counters"; }

  void poll(Batch& batch, Occasion /*occasion*/) override {
    for (Counter& counter : counters_) {
      const Maybe microjoules = read_value(counter.file);
      if (!microjoules) continue;
      double step = *microjoules - counter.last_uj.value_or(*microjoules);
      if (step < 0) step += counter.range_uj.value_or(0);
      counter.last_uj = microjoules;
      // Going back by less than half the range is a reset, as after a suspend, and passed on as one.
      const bool reset = step < 0 || step > counter.range_uj.value_or(2 * step) / 2;
      counter.total_uj = reset ? 0 : counter.total_uj + static_cast<int64_t>(step);
      batch.add(EnergyReading{now(), counter.device, counter.total_uj});
    }
  }

 private:
  std::vector<Counter> counters_;
};

bool covers_cpu(const Device& device) {
  return device.kind == DeviceKind::integrated || device.scope == "module";
}

}  // namespace

std::unique_ptr<Source> open_rapl(const std::string& root, Batch& facts) {
  if (std::ranges::any_of(facts.all<Device>(), covers_cpu)) return nullptr;
  std::vector<Counter> counters;
  std::string package;
  // A package's own zones follow it. "core" and "uncore" are inside it, "psys" is around it, and the
  // intel-rapl-mmio zones repeat it; DRAM is apart.
  for (const std::string& zone : entries_of(root + "/sys/class/powercap", "intel-rapl:")) {
    const std::string name = read_word(zone + "/name");
    if (name.starts_with("package")) package = name;
    if (name != package && name != "dram") continue;
    Counter counter{kFirstRaplDomain + static_cast<int>(counters.size()), zone + "/energy_uj",
                    read_value(zone + "/max_energy_range_uj")};
    if (is_forbidden(counter.file))
      facts.add(
          Note{kNoDevice, NoteKind::absent, "cpu_energy", format("reading {} needs root", counter.file)});
    if (name.empty() || !read_value(counter.file)) continue;
    facts.add(Device{.id = counter.device,
                     .kind = DeviceKind::domain,
                     .name = name == "dram" ? "DRAM of " + package : "CPU " + package,
                     .scope = "whole host"});
    counters.push_back(std::move(counter));
  }
  return counters.empty() ? nullptr : std::make_unique<RaplSource>(std::move(counters));
}

}  // namespace gpuscope
