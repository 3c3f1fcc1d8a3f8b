// CUDA's driver: the interface that the heap uses, and the calls that only the checks make.
#ifndef GLASSHEAP_TOOLS_DOCTOR_CUDA_CALLS_H_
#define GLASSHEAP_TOOLS_DOCTOR_CUDA_CALLS_H_

#include <cuda.h>

#include "allocator/driver/driver.h"
#include "tools/doctor/outcome.h"

#define GLASSHEAP_STRING(name) #name
// CU(cuFunction, arguments...) calls the version that cuda.h selects, and throws Failure on an
// error.
#define CU(function, ...)                                                                \
  ::glassheap::doctor::ThrowOnError(                                                     \
      reinterpret_cast<decltype(&(function))>(                                           \
          ::glassheap::doctor::DriverFunction(GLASSHEAP_STRING(function)))(__VA_ARGS__), \
      #function)

namespace glassheap::doctor {

// These three load the driver at their first call in a process.
Driver& TheDriver();
void* DriverFunction(const char* name);
void ThrowOnError(CUresult result, const char* function);

bool IsSimulated();
// Makes the simulated device keep bytes, leave work queued until it is waited for, and watch for
// unordered uses of memory.
void MakeSimulationStrict();
// Throws Failure if it saw one.
void RequireNoViolations();

}  // namespace glassheap::doctor

#endif  // GLASSHEAP_TOOLS_DOCTOR_CUDA_CALLS_H_
