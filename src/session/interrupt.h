#pragma once

#include "util/clock.h"

namespace gpuscope {

/// From now on SIGINT, SIGTERM and SIGHUP ask the command to finish, and a second one ends it at once.
void catch_interrupts();
bool interrupted();
/// False if interrupted, before or meanwhile.
bool sleep_until(Nanos time);

}  // namespace gpuscope
