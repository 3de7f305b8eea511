#include "sources/witness/witness_source.h"

namespace gpuscope {

Witness offer_witness(const std::vector<Device>& /*devices*/, bool /*kernels*/, Batch& facts) {
  facts.add(
      Evidence{.time = now(), .clue = Clue::witness_withheld, .text = "this build has no witness library"});
  return {};
}

}  // namespace gpuscope
