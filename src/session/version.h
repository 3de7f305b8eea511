#pragma once

namespace gpuscope {

const char* version();

}  // namespace gpuscope
