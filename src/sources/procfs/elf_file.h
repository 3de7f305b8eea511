#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuscope {

/// What the loader would read from a program or library.
struct ElfFile {
  std::vector<std::string> needed;
  std::string search_path;   ///< RUNPATH or RPATH, with $ORIGIN left as it is.
  bool has_kernels = false;  ///< It embeds CUDA device code.
};

/// Reads only headers, so a gigabyte library costs no more than a small one. Nothing is loaded or run. Gives
/// nothing for a file that is not ELF of this machine's word size.
std::optional<ElfFile> read_elf(const std::string& path);

}  // namespace gpuscope
