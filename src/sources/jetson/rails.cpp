#include "sources/jetson/rails.h"

#include <cmath>
#include <utility>

#include "sources/jetson/boards.h"
#include "util/text.h"

namespace gpuscope {
namespace {

constexpr size_t kMostRails = 64;

}  // namespace

bool is_rail(std::string_view label) {
  return !label.empty() && label != "NC" && !label.starts_with("sum of");
}

bool add_rail(const Rail& rail, std::vector<Rail>& rails) {
  const bool added = is_rail(rail.name) && rails.size() < kMostRails &&
                     std::ranges::count(rails, rail.name, &Rail::name) == 0;
  if (added) rails.push_back(rail);
  return added;
}

std::vector<size_t> Rails::among(std::string_view names) const {
  std::vector<size_t> found;
  for (const std::string_view name : split(names, ',')) {
    if (const auto at = std::ranges::find(names_, name); at != names_.end())
      found.push_back(at - names_.begin());
  }
  return found;
}

Rails::Rails(const std::vector<Rail>& rails, Device& gpu, Batch& facts) : gpu_(gpu.id), watts_(rails.size()) {
  for (const Rail& rail : rails) names_.push_back(rail.name);
  for (size_t i = 0; i < rails.size(); ++i) {
    const Rail& rail = rails[i];
    const RailMeaning* meaning = meaning_of_rail(rail.name);
    Device domain{.id = kFirstDomain + static_cast<int>(i), .kind = DeviceKind::domain, .name = rail.name};
    if (!gpu.uuid.empty()) domain.uuid = format("{}-{}", gpu.uuid, rail.name);
    domain.scope = meaning != nullptr ? meaning->scope : "unknown";
    std::vector<std::string> inside;
    for (const size_t other : among(meaning != nullptr ? meaning->includes : ""))
      inside.push_back(names_[other]);
    domain.includes = join(inside, ",");
    domain.power_step_w = rail.step_w;
    domain.power_averaging_s = rail.averaging_s;
    domain.setup = gpu.setup;
    facts.add(domain);
  }
  const auto board = std::ranges::find_if(boards(), [&](const Board& candidate) {
    return among(candidate.total).size() == split(candidate.total, ',').size();
  });
  if (board == boards().end()) {
    if (rails.empty()) return;
    facts.add(Note{gpu_, NoteKind::absent, "power_w",
                   "these rails may overlap in an unknown way, so they have no total"});
    return;
  }
  total_ = among(board->total);
  gpu.scope = board->scope;
  gpu.includes = board->total;
  gpu.power_averaging_s = rails[total_.front()].averaging_s;
  for (const size_t rail : total_) {
    if (const Maybe step = rails[rail].step_w)
      gpu.power_step_w = std::hypot(gpu.power_step_w.value_or(0), *step);
  }
}

bool Rails::set(std::string_view name, double watts) {
  const auto at = std::ranges::find(names_, name);
  if (at != names_.end()) watts_[at - names_.begin()] = watts;
  return at != names_.end();
}

void Rails::add_readings(Nanos time, Batch& batch) {
  double total = 0;
  bool whole = !total_.empty();
  for (const size_t rail : total_) total += watts_[rail].value_or(0), whole &= watts_[rail].has_value();
  if (whole) batch.add(PowerReading{time, gpu_, Sensor::rail, total});
  for (size_t i = 0; i < watts_.size(); ++i) {
    if (const Maybe watts = std::exchange(watts_[i], std::nullopt))
      batch.add(PowerReading{time, kFirstDomain + static_cast<int>(i), Sensor::rail, *watts});
  }
}

}  // namespace gpuscope
