#include "sources/open_sources.h"

#include "sources/nvml/nvml_source.h"

namespace gpuscope {

Sources open_sources(const SourceOptions& options, Batch& facts) {
  return open_nvml({.gpm = options.gpm, .quick = options.quick}, facts);
}

}  // namespace gpuscope
