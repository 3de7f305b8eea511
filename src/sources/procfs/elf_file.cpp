#include "sources/procfs/elf_file.h"

#include <fcntl.h>
#include <link.h>

#include <algorithm>
#include <cstring>

#include "util/files.h"

namespace gpuscope {
namespace {

using Header = ElfW(Ehdr);
using Section = ElfW(Shdr);
using Dynamic = ElfW(Dyn);

constexpr size_t kMostEntries = 1024;
constexpr size_t kLongestString = 4096;

/// As many of `count` items as the file has at `offset`.
template <class T>
std::vector<T> read_at(const Descriptor& file, uint64_t offset, uint64_t count) {
  std::vector<T> items(std::min<uint64_t>(count, sizeof(T) == 1 ? kLongestString : kMostEntries));
  const ssize_t size = pread(file.get(), items.data(), items.size() * sizeof(T), static_cast<off_t>(offset));
  items.resize(size > 0 ? size / sizeof(T) : 0);
  return items;
}

std::string string_at(const Descriptor& file, const Section& table, uint64_t index) {
  if (index >= table.sh_size) return "";
  const std::vector<char> bytes = read_at<char>(file, table.sh_offset + index, table.sh_size - index);
  return {bytes.begin(), std::ranges::find(bytes, '\0')};
}

}  // namespace

std::optional<ElfFile> read_elf(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::vector<Header> header = read_at<Header>(file, 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_shentsize != sizeof(Section)) {
    return {};
  }
  const std::vector<Section> sections = read_at<Section>(file, header[0].e_shoff, header[0].e_shnum);
  ElfFile elf;
  for (const Section& section : sections) {
    if (section.sh_type == SHT_PROGBITS && header[0].e_shstrndx < sections.size()) {
      elf.has_kernels |= string_at(file, sections[header[0].e_shstrndx], section.sh_name) == ".nv_fatbin";
    }
  }
  const auto dynamic = std::ranges::find(sections, SHT_DYNAMIC, &Section::sh_type);
  if (dynamic == sections.end() || dynamic->sh_link >= sections.size()) return elf;
  for (const Dynamic& entry :
       read_at<Dynamic>(file, dynamic->sh_offset, dynamic->sh_size / sizeof(Dynamic))) {
    const auto text = [&] { return string_at(file, sections[dynamic->sh_link], entry.d_un.d_val); };
    if (entry.d_tag == DT_NEEDED) elf.needed.push_back(text());
    if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) elf.search_path = text();
  }
  return elf;
}

}  // namespace gpuscope
