#include "sources/jetson/readings.h"

#include "sources/logs/cells.h"
#include "util/text.h"

namespace gpuscope {

std::string core_gauge(size_t core, std::string_view what) { return format("cpu{}_{}", core, what); }

std::string zone_gauge(std::string_view zone) {
  const std::string name = lower_case(zone.substr(0, zone.find_first_of("-_")));
  return name.empty() || name == "pmic" ? "" : name + "_temperature_c";  // The PMIC's is a constant.
}

void add_emc_bound(int device, Batch& facts) {
  facts.add(Note{device, NoteKind::bound, "activity.dram", "upper"});
}

}  // namespace gpuscope
