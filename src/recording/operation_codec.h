#pragma once

#include <span>
#include <string>
#include <vector>

#include "samples/trace.h"

namespace gpuscope {

/// Operations as varints; docs/recording.md has the layout.
std::string pack_operations(std::span<const Operation> operations);
/// Appends to `out`. Throws Error on damaged bytes.
void unpack_operations(std::string_view packed, std::vector<Operation>& out);

}  // namespace gpuscope
