#pragma once

#include <string>
#include <string_view>

namespace gpuscope {

/// An output path for one rank of a job: %h becomes the host, %r the rank, and %% a percent sign.
/// Outside a known launcher %r is "p" and the pid, so that ranks never write to one file.
std::string rank_path(std::string_view pattern);

}  // namespace gpuscope
