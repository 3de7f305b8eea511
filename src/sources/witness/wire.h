#pragma once

// What the injected library and gpuscope say to each other. Both come from one build, so this has no version.
//
// GPUSCOPE_WITNESS holds "DEPTH:SOCKET". The library sends datagrams of samples to that socket, with its
// own numbering: devices are CUDA ordinals, Name ids count within the process, and pids are left out, since
// the kernel vouches for the sender's.

#include <functional>
#include <string_view>

#include "samples/batch.h"

namespace gpuscope {

constexpr const char* kWitnessVariable = "GPUSCOPE_WITNESS";

/// `plain` never touches CUPTI, `brief` uses it until the first kernel, and `kernels` throughout.
enum class Depth { plain, brief, kernels };
constexpr auto names(Depth) { return name_list("plain", "brief", "kernels"); }

constexpr size_t kLongestDatagram = 128 << 10;
/// Longer text is cut.
constexpr size_t kLongestText = 16 << 10;

/// Encodes the kinds of sample that a witness gives, in the order that they are needed. `sender` tells one
/// life of the library from the next under the same pid.
void encode_datagrams(int64_t sender, const Batch& batch, const std::function<void(std::string_view)>& send);

/// Adds a datagram's samples to `batch` and returns its sender. Throws Error if it is malformed.
int64_t decode_datagram(std::string_view datagram, Batch& batch);

}  // namespace gpuscope
