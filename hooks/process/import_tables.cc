#include "hooks/process/import_tables.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <span>

#include "allocator/base/sizes.h"
#include "hooks/process/binaries.h"

namespace glassheap {
namespace {

#if defined(__aarch64__)
constexpr uint32_t kJumpSlot = R_AARCH64_JUMP_SLOT;
constexpr uint32_t kGlobalData = R_AARCH64_GLOB_DAT;
#else
constexpr uint32_t kJumpSlot = R_X86_64_JUMP_SLOT;
constexpr uint32_t kGlobalData = R_X86_64_GLOB_DAT;
#endif

class ImportTable {
 public:
  explicit ImportTable(const dl_phdr_info& info) : base_(info.dlpi_addr) {
    for (const Elf64_Phdr& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      const uintptr_t begin = base_ + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<const Elf64_Dyn*>(begin);
      if (segment.p_type == PT_GNU_RELRO) {
        read_only_begin_ = RoundDown(begin, page_size_);
        read_only_end_ = RoundDown(begin + segment.p_memsz, page_size_);
      }
    }
  }

  void Redirect(std::span<const Redirection> redirections) const {
    Redirect(Relocations(DT_JMPREL, DT_PLTRELSZ), redirections);
    // Code built with -fno-plt calls through these. The many that name no symbol come first.
    Redirect(Relocations(DT_RELA, DT_RELASZ).subspan(Value(DT_RELACOUNT)), redirections);
  }

 private:
  uintptr_t Value(Elf64_Sxword tag) const {
    for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  }

  // The loader adds the base only where the dynamic section is writable.
  template <typename T>
  const T* Pointer(Elf64_Sxword tag) const {
    const uintptr_t value = Value(tag);
    return reinterpret_cast<const T*>(value < base_ ? value + base_ : value);
  }

  std::span<const Elf64_Rela> Relocations(Elf64_Sxword table, Elf64_Sxword size) const {
    return {Pointer<Elf64_Rela>(table), Value(size) / sizeof(Elf64_Rela)};
  }

  void Redirect(std::span<const Elf64_Rela> relocations,
                std::span<const Redirection> redirections) const {
    const auto* symbols = Pointer<Elf64_Sym>(DT_SYMTAB);
    const auto* names = Pointer<char>(DT_STRTAB);
    for (const Elf64_Rela& relocation : relocations) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if (type != kJumpSlot && type != kGlobalData) continue;
      const std::string_view name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      for (const auto& [symbol, replacement] : redirections) {
        if (name == symbol) Store(base_ + relocation.r_offset, replacement);
      }
    }
  }

  void Store(uintptr_t slot, void* function) const {
    const bool read_only = slot >= read_only_begin_ && slot < read_only_end_;
    void* page = reinterpret_cast<void*>(RoundDown(slot, page_size_));
    if (read_only && mprotect(page, page_size_, PROT_READ | PROT_WRITE) != 0) return;
    reinterpret_cast<std::atomic<void*>*>(slot)->store(function, std::memory_order_release);
    if (read_only) mprotect(page, page_size_, PROT_READ);
  }

  const uintptr_t base_;
  const uintptr_t page_size_ = sysconf(_SC_PAGESIZE);
  const Elf64_Dyn* dynamic_ = nullptr;
  uintptr_t read_only_begin_ = 0;
  uintptr_t read_only_end_ = 0;
};

}  // namespace

void RedirectImports(std::initializer_list<Redirection> redirections, Importers importers) {
  auto redirect = [&](const dl_phdr_info& info) {
    const bool wanted =
        *info.dlpi_name == '\0' || (importers == Importers::kProgramAndTorch &&
                                    KindOfLibrary(info.dlpi_name) == BinaryKind::kTorch);
    if (wanted) ImportTable(info).Redirect(redirections);
  };
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* visit) {
        (*static_cast<decltype(redirect)*>(visit))(*info);
        return 0;
      },
      &redirect);
}

}  // namespace glassheap
