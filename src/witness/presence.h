#pragma once

namespace gpuscope::witness {

/// The program uses NVTX ranges, so launches must be followed to tell which range made them. Cheap to repeat.
void expect_ranges();

}  // namespace gpuscope::witness
