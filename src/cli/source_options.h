#pragma once

#include "cli/command.h"
#include "session/meter_join.h"
#include "sources/open_sources.h"

namespace gpuscope {

/// The options of every command that reads sensors. `--counters` is among them if `counter_period`,
/// the period that suits the command, is given.
void declare_sources(Options& options, SourceOptions& sources,
                     std::optional<Nanos> counter_period = std::nullopt);

/// The options that join a meter to a recording afterwards.
void declare_meter_log(Options& options, MeterLogOptions& meter);

/// The options that say what a log, or a meter's in particular, leaves unsaid.
void declare_log_format(Options& options, LogOptions& log);
void declare_idle_watts(Options& options, Maybe& watts);

}  // namespace gpuscope
