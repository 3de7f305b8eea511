#pragma once

#include "cli/command.h"
#include "sources/open_sources.h"

namespace gpuscope {

/// The options of every command that reads sensors. `--counters` is among them if `counter_period`,
/// the period that suits the command, is given.
void declare_sources(Options& options, SourceOptions& sources,
                     std::optional<Nanos> counter_period = std::nullopt);

}  // namespace gpuscope
