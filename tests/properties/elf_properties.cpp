#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/mman.h>

#include <algorithm>

#include "sources/procfs/elf_file.h"
#include "util/files.h"
#include "util/text.h"

namespace gpuscope {
namespace {

/// The math library that this test runs on.
std::string small_library() {
  const std::string maps = read_file("/proc/self/maps").value_or("");
  for (const std::string_view line : split(maps, '\n')) {
    if (line.find("/libm.so") != std::string_view::npos) return std::string(line.substr(line.find('/')));
  }
  return "";
}

TEST(Elf, ALibraryGivesWhatItLinks) {
  const ElfFile elf = read_elf(small_library()).value_or(ElfFile{});
  EXPECT_NE(std::ranges::find(elf.needed, "libc.so.6"), elf.needed.end());
  EXPECT_FALSE(elf.has_kernels);
}

RC_GTEST_PROP(Elf, DamagedHeadersGiveABoundedAnswer, ()) {
  static const std::string original = read_file(small_library()).value_or("");
  std::string bytes = original;
  // The file's header is at its start, and the section headers are at its end.
  for (int count = *rc::gen::inRange(0, 40); count > 0; --count) {
    const size_t offset = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, 2048 + 60));
    bytes[offset < 60 ? offset + 4 : bytes.size() - 1 - (offset - 60)] = *rc::gen::arbitrary<char>();
  }
  bytes.resize(bytes.size() - *rc::gen::inRange<size_t>(0, 200));
  const Descriptor file(memfd_create("elf", MFD_CLOEXEC));
  RC_ASSERT(write_all(file.get(), bytes));
  const ElfFile elf = read_elf(format("/proc/self/fd/{}", file.get())).value_or(ElfFile{});
  RC_ASSERT(elf.needed.size() <= 1024U);
  for (const std::string& name : elf.needed) RC_ASSERT(name.size() <= 4096U);
}

}  // namespace
}  // namespace gpuscope
