#include "witness/interpose.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace gpuscope::witness {
namespace {

using Address = ElfW(Addr);

#if defined(__x86_64__)
constexpr std::array kImportRelocations{R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_64};
#elif defined(__aarch64__)
constexpr std::array kImportRelocations{R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_ABS64};
#endif

/// A loaded ELF object.
class Object {
 public:
  explicit Object(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  bool holds(Address address) const { return segment(PT_LOAD, address) != nullptr; }

  /// Points the object's own references at the replacements.
  bool redirect_imports(std::span<const Redirection> redirections) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* strings = table<char>(DT_STRTAB);
    bool done = true;
    for (const auto& [start, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
      std::span relocations(table<ElfW(Rela)>(start), entry(size) / sizeof(ElfW(Rela)));
      // Those that name no symbol come first, and number millions in a large framework.
      if (start == DT_RELA)
        relocations = relocations.subspan(std::min<size_t>(entry(DT_RELACOUNT), relocations.size()));
      for (const ElfW(Rela) & relocation : relocations) {
        const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        if (std::ranges::count(kImportRelocations, ELF64_R_TYPE(relocation.r_info)) == 0 ||
            symbol.st_shndx != SHN_UNDEF)
          continue;
        for (const Redirection& redirection : redirections) {
          if (strcmp(strings + symbol.st_name, redirection.name) != 0) continue;
          done &= store(base_ + relocation.r_offset, reinterpret_cast<Address>(redirection.replacement));
        }
      }
    }
    return done;
  }

  /// Changes what the loader finds when it looks the names up in this object.
  bool redirect_exports(std::span<const Redirection> redirections) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* strings = table<char>(DT_STRTAB);
    bool done = true;
    for (const ElfW(Sym) & symbol : std::span(symbols, symbol_count())) {
      for (const Redirection& redirection : redirections) {
        if (symbol.st_shndx == SHN_UNDEF || strcmp(strings + symbol.st_name, redirection.name) != 0) continue;
        done &= store(reinterpret_cast<Address>(&symbol.st_value),
                      reinterpret_cast<Address>(redirection.replacement) - base_);
      }
    }
    return done && symbol_count() > 0;
  }

 private:
  const ElfW(Phdr) * segment(unsigned type, Address address) const {
    const auto found = std::ranges::find_if(segments_, [&](const ElfW(Phdr) & segment) {
      return segment.p_type == type && (address == 0 || address - base_ - segment.p_vaddr < segment.p_memsz);
    });
    return found != segments_.end() ? &*found : nullptr;
  }

  Address entry(int tag) const {
    const ElfW(Phdr)* dynamic = segment(PT_DYNAMIC, 0);
    if (dynamic == nullptr) return 0;
    for (const auto* item = reinterpret_cast<const ElfW(Dyn)*>(base_ + dynamic->p_vaddr);
         item->d_tag != DT_NULL; ++item) {
      if (item->d_tag == tag) return item->d_un.d_ptr;
    }
    return 0;
  }

  template <class T>
  const T* table(int tag) const {
    const Address address = entry(tag);  // The loader has relocated it, unless the table is read-only.
    return reinterpret_cast<const T*>(address == 0 || holds(address) ? address : base_ + address);
  }

  /// Only the hash tables say how many symbols there are.
  size_t symbol_count() const {
    if (const auto* hash = table<uint32_t>(DT_HASH)) return hash[1];
    const auto* hash = table<uint32_t>(DT_GNU_HASH);
    if (hash == nullptr) return 0;
    const std::span buckets(hash + 4 + hash[2] * (sizeof(Address) / 4), hash[0]);
    uint32_t last = std::ranges::max(buckets);
    while (last >= hash[1] && (buckets.data()[buckets.size() + last - hash[1]] & 1) == 0) ++last;
    return last + 1;
  }

  bool store(Address place, Address value) const {
    const auto page_size = static_cast<Address>(sysconf(_SC_PAGESIZE));
    const Address page = place & ~(page_size - 1);
    const ElfW(Phdr)* load = segment(PT_LOAD, place);
    if (load == nullptr) return false;
    // The loader seals only the pages whose end lies in the relro segment.
    const bool writable =
        (load->p_flags & PF_W) != 0 && segment(PT_GNU_RELRO, page + page_size - 1) == nullptr;
    const int protection = PROT_READ | ((load->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    if (!writable && mprotect(reinterpret_cast<void*>(page), page_size, protection | PROT_WRITE) != 0)
      return false;
    __atomic_store_n(reinterpret_cast<Address*>(place), value, __ATOMIC_RELEASE);
    if (!writable) mprotect(reinterpret_cast<void*>(page), page_size, protection);
    return true;
  }

  Address base_;
  std::span<const ElfW(Phdr)> segments_;
};

}  // namespace

bool redirect(const void* inside, std::span<const Redirection> redirections) {
  struct Job {
    Address inside;
    std::span<const Redirection> redirections;
    bool done = true;
  } job{reinterpret_cast<Address>(inside), redirections};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        Job& job = *static_cast<Job*>(data);
        const Object object(*info);
        job.done &= object.holds(job.inside) ? object.redirect_exports(job.redirections)
                                             : object.redirect_imports(job.redirections);
        return 0;
      },
      &job);
  return job.done;
}

}  // namespace gpuscope::witness
