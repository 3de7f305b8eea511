#include "sources/open_sources.h"

#include "sources/counters/counter_source.h"
#include "sources/jetson/jetson_source.h"
#include "sources/nvml/nvml_source.h"
#include "sources/rapl/rapl_source.h"

namespace gpuscope {

// Each source looks at the devices that those before it found.
Sources open_sources(const SourceOptions& options, Batch& facts) {
  Sources sources = open_nvml({.gpm = options.gpm, .quick = options.quick}, facts);
  open_jetson(options.root, options.tree, sources, facts);
  sources.push_back(open_meter(options.meter, facts));
  // Without a GPU or a meter, a CPU package would pass for something to measure.
  if (!options.quick && !facts.all<Device>().empty()) sources.push_back(open_rapl(options.root, facts));
  if (options.counter_period)
    sources.push_back(open_counters(*options.counter_period, options.every_pipe, facts));
  std::erase(sources, nullptr);
  return sources;
}

}  // namespace gpuscope
