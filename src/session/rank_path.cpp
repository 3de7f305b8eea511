#include "session/rank_path.h"

#include <unistd.h>

#include <cstdlib>

#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

std::string rank() {
  // The innermost launcher counts: under mpirun in a batch script, every rank has the same SLURM_PROCID.
  // Job scripts also use RANK for other things, so it is only trusted under torchrun.
  const char* torchrun = std::getenv("TORCHELASTIC_RUN_ID") != nullptr ? "RANK" : "";
  for (const char* name : {torchrun, "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && parse_number(value)) return value;
  }
  return format("p{}", getpid());
}

}  // namespace

std::string rank_path(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const std::string_view code = pattern.substr(0, 2);
    const bool known = code == "%h" || code == "%r" || code == "%%";
    path += code == "%h" ? host_name() : code == "%r" ? rank() : std::string(1, code.front());
    pattern.remove_prefix(known ? 2 : 1);
  }
  return path;
}

}  // namespace gpuscope
