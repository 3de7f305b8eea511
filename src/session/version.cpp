#include "session/version.h"

namespace gpuscope {

const char* version() { return GPUSCOPE_VERSION; }

}  // namespace gpuscope
