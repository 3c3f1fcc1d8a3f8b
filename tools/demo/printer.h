// How the demo prints its stages.
#ifndef GLASSHEAP_TOOLS_DEMO_PRINTER_H_
#define GLASSHEAP_TOOLS_DEMO_PRINTER_H_

#include <dlfcn.h>
#include <glassheap/glassheap.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <string>
#include <utility>

namespace demo {

class Printer {
 public:
  explicit Printer(std::filesystem::path dump_folder) : dump_folder_(std::move(dump_folder)) {}

  void Stage(const std::string& title) const {
    std::cout << "\n" << title << "\n" << std::string(title.size(), '=') << "\n";
  }

  void ShowReport(const std::string& stage) const {
    std::cout << glassheap::Report();
    Keep(stage);
  }

  // Only the paragraph of the report that has the table of sites.
  void ShowSites(const std::string& stage) const {
    const std::string text = glassheap::Report().text;
    const size_t table = text.find("Sites");
    const size_t begin = table == std::string::npos ? 0 : table;
    std::cout << text.substr(begin, text.find("\n\n", begin) - begin) << "\n";
    Keep(stage);
  }

  // The message ends with its dump's path.
  void ShowOutOfMemory(const std::string& message) const {
    std::cout << message << "\n";
    if (message.ends_with(".glassheap.json")) ShowMap(message.substr(message.rfind("): ") + 3));
  }

 private:
  void Keep(const std::string& stage) const {
    if (!dump_folder_.empty()) glassheap::Dump(dump_folder_ / (stage + ".glassheap.json"));
  }

  // The command is installed beside the library.
  static void ShowMap(std::string dump) {
    std::cout << "\n$ glassheap map " << dump << "\n" << std::flush;
    Dl_info library{};
    if (dladdr(dlsym(RTLD_DEFAULT, "glassheap_install"), &library) == 0) return;
    std::string command =
        std::filesystem::path(library.dli_fname).parent_path() / "../bin/glassheap";
    std::string verb = "map";
    char* arguments[] = {command.data(), verb.data(), dump.data(), nullptr};
    pid_t child = 0;
    if (posix_spawn(&child, command.c_str(), nullptr, nullptr, arguments, environ) == 0) {
      waitpid(child, nullptr, 0);
    }
  }

  std::filesystem::path dump_folder_;
};

}  // namespace demo

#endif  // GLASSHEAP_TOOLS_DEMO_PRINTER_H_
