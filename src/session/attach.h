#pragma once

#include "session/monitor.h"

namespace gpuscope {

/// Measures a running process and its descendants until it ends, `duration` passes, or interrupted() is
/// true. The process is only read about: it gets no signal, and nothing is loaded into it. Throws Error.
Summary attach_measured(int pid, std::optional<Nanos> duration, MonitorOptions options);

}  // namespace gpuscope
