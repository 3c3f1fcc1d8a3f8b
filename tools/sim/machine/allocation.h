// A piece of a device's physical memory. It lives while a handle or a mapping refers to it.
#ifndef GLASSHEAP_TOOLS_SIM_MACHINE_ALLOCATION_H_
#define GLASSHEAP_TOOLS_SIM_MACHINE_ALLOCATION_H_

#include <cuda.h>

#include <cstdint>

#include "allocator/base/descriptor.h"
#include "tools/sim/control.h"
#include "tools/sim/machine/shadow.h"

namespace glassheap::sim {

class Allocation {
 public:
  // Stands at the end of a shared allocation's file, and tells an importer what the file is.
  struct Label {
    static constexpr uint64_t kMagic = 0x676c61737373696d;

    uint64_t magic = kMagic;
    int64_t process = 0;
    uint64_t id = 0;
    uint64_t size = 0;
    int64_t device = 0;
  };

  // `payer` is charged for the allocation's life. It is null for another process's memory.
  Allocation(uint64_t id, int device, uint64_t size, DeviceMemory* payer);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  static bool ReadLabel(int descriptor, Label& label);
  // Takes its bytes from the file of another process's allocation.
  bool Attach(int descriptor);
  // Moves the bytes into a file, whose descriptor stays the allocation's. -1 on failure.
  int Share();

  // Null while every byte is 0: an untouched allocation costs no host memory.
  char* bytes() const { return bytes_; }
  char* MakeBytes();
  // Back to zeros, unless another process may be reading.
  void ForgetBytes();

  const uint64_t id;
  const int device;
  const uint64_t size;
  CUmemAllocationProp properties{};
  int mappings = 0;
  Shadow shadow;

 private:
  DeviceMemory* payer_;
  char* bytes_ = nullptr;
  Descriptor file_;  // Open once Share has succeeded.
  bool shared_ = false;
};

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_MACHINE_ALLOCATION_H_
