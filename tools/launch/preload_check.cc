#include "tools/launch/preload_check.h"

#include <elf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/console/console.h"

namespace glassheap {
namespace {

std::filesystem::path Locate(const std::string& program) {
  const char* search_path = std::getenv("PATH");
  if (absl::StrContains(program, '/') || search_path == nullptr) return program;
  for (const std::string_view folder : absl::StrSplit(search_path, ':')) {
    std::filesystem::path path = std::filesystem::path(folder) / program;
    std::error_code ignored;
    if (is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

bool GainsPrivileges(const std::filesystem::path& path, const struct stat& facts) {
  return ((facts.st_mode & S_ISUID) != 0 && facts.st_uid != getuid()) ||
         ((facts.st_mode & S_ISGID) != 0 && facts.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

template <typename T>
bool ReadAt(std::ifstream& file, uint64_t offset, T& value) {
  return file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(&value), sizeof value)
      .good();
}

bool IsStatic(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header = {};
  if (!ReadAt(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    return false;  // A script, or a 32-bit program, of which the loader itself complains.
  }
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment = {};
    if (!ReadAt(file, header.e_phoff + i * header.e_phentsize, segment)) return false;
    if (segment.p_type == PT_INTERP) return false;
  }
  return true;
}

}  // namespace

absl::Status CheckProgram(const std::string& program) {
  const std::filesystem::path path = Locate(program);
  struct stat facts = {};
  // If the program was not found, starting it will report that.
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return absl::OkStatus();
  if (GainsPrivileges(path, facts)) {  // The loader then drops LD_PRELOAD.
    return absl::FailedPreconditionError(
        absl::StrCat(program,
                     " runs with other privileges, so nothing can be preloaded into it or its "
                     "children; put `glassheap run` inside it instead"));
  }
  if (IsStatic(path)) {  // As launchers often are.
    PrintError(absl::StrCat("warning: ", program,
                            " is statically linked, so Glassheap cannot be preloaded into it, only "
                            "into the programs that it starts"));
  }
  return absl::OkStatus();
}

}  // namespace glassheap
