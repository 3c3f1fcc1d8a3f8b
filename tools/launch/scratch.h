// A temporary folder for what child processes leave behind, such as their dumps.
#ifndef GLASSHEAP_TOOLS_LAUNCH_SCRATCH_H_
#define GLASSHEAP_TOOLS_LAUNCH_SCRATCH_H_

#include <cstdlib>
#include <filesystem>
#include <string>

namespace glassheap {

// The folder lasts as long as this does.
class Scratch {
 public:
  Scratch() {
    std::error_code error;
    std::string name =
        absolute(std::filesystem::temp_directory_path(error) / "glassheap-XXXXXX", error);
    if (mkdtemp(name.data()) != nullptr) path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }  // Empty if none could be made.

 private:
  std::filesystem::path path_;
};

}  // namespace glassheap

#endif  // GLASSHEAP_TOOLS_LAUNCH_SCRATCH_H_
