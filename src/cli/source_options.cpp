#include "cli/source_options.h"

namespace gpuscope {

void declare_sources(Options& options, SourceOptions& sources, std::optional<Nanos> /*counter_period*/) {
  options.flag("--no-gpm", sources.gpm, "Do not read GPM, the activity metrics of Hopper and later cards",
               false);
}

}  // namespace gpuscope
