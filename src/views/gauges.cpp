#include "views/gauges.h"

#include "util/text.h"

namespace gpuscope {

GaugeName read_gauge_name(std::string_view name) {
  using Pairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;
  const bool share =
      name.find("_load") != std::string_view::npos || name == "memory_busy" || name == "fan_speed";
  GaugeName result{{}, share ? "%" : "count"};
  for (const auto& [ending, unit] : Pairs{{"_mhz", "MHz"},
                                          {"_bytes_per_s", "B/s"},
                                          {"_bytes", "B"},
                                          {"_c", "C"},
                                          {"_w", "W"},
                                          {"_mv", "mV"},
                                          {"_share", "%"}}) {
    if (!name.ends_with(ending)) continue;
    name.remove_suffix(ending.size());
    result.unit = unit;
    break;
  }
  std::vector<std::string> words;
  for (const std::string_view word : split(name, '_')) {
    words.emplace_back(word);
    for (const auto& [plain, spelt] :
         Pairs{{"cpu", "CPU"}, {"gpu", "GPU"}, {"emc", "EMC"}, {"pcie", "PCIe"}}) {
      if (word.starts_with(plain)) words.back().replace(0, plain.size(), spelt);
    }
  }
  result.label = join(words, " ");
  return result;
}

}  // namespace gpuscope
