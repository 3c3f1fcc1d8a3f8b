// cuFFT, cuSOLVER and cuSPARSE. None asks for a workspace.
#include <atomic>
#include <cstddef>

#include "tools/sim/libraries/stand_in.h"

namespace glassheap::sim {

#define GLASSHEAP_SOLVES(name) GLASSHEAP_COMPUTES(name, 6)
// `at` is the place of the size among the arguments of the routine's _bufferSize function.
#define GLASSHEAP_ROUTINE(name, at)  \
  GLASSHEAP_SOLVES(cusolverDn##name) \
  GLASSHEAP_GIVES(cusolverDn##name##_bufferSize, at, int, 0)
#define GLASSHEAP_TYPED(real, complex, at) \
  GLASSHEAP_ROUTINE(S##real, at)           \
  GLASSHEAP_ROUTINE(D##real, at) GLASSHEAP_ROUTINE(C##complex, at) GLASSHEAP_ROUTINE(Z##complex, at)
#define GLASSHEAP_UNBUFFERED(name)    \
  GLASSHEAP_SOLVES(cusolverDnS##name) \
  GLASSHEAP_SOLVES(cusolverDnD##name) \
  GLASSHEAP_SOLVES(cusolverDnC##name) GLASSHEAP_SOLVES(cusolverDnZ##name)
// The 64-bit routines give a size for the device and then one for the host.
#define GLASSHEAP_GENERIC(name, at)                                                      \
  GLASSHEAP_SOLVES(cusolverDnX##name)                                                    \
  int cusolverDnX##name##_bufferSize(GLASSHEAP_SKIP_##at size_t* device, size_t* host) { \
    *device = *host = 0;                                                                 \
    return 0;                                                                            \
  }

extern "C" {

int cufftCreate(int* plan) {
  static std::atomic<int> plans{0};
  *plan = ++plans;
  return 0;
}

GLASSHEAP_SUCCEEDS(cufftDestroy);
GLASSHEAP_SUCCEEDS(cufftSetAutoAllocation);
GLASSHEAP_SUCCEEDS(cufftSetStream);
GLASSHEAP_SUCCEEDS(cufftSetWorkArea);
GLASSHEAP_SUCCEEDS(cufftXtExec);
GLASSHEAP_GIVES_SIZE(cufftXtMakePlanMany, 12, 0);

GLASSHEAP_HANDLE(cusolverDnCreate, cusolverDnDestroy, cusolverDnSetStream, cusolverDnGetStream);
GLASSHEAP_GIVES_TOKEN(cusolverDnCreateParams);
GLASSHEAP_GIVES_TOKEN(cusolverDnCreateGesvdjInfo);
GLASSHEAP_GIVES_TOKEN(cusolverDnCreateSyevjInfo);
GLASSHEAP_SUCCEEDS(cusolverDnDestroyParams);
GLASSHEAP_SUCCEEDS(cusolverDnDestroyGesvdjInfo);
GLASSHEAP_SUCCEEDS(cusolverDnDestroySyevjInfo);
GLASSHEAP_SUCCEEDS(cusolverDnXgesvdjSetMaxSweeps);
GLASSHEAP_SUCCEEDS(cusolverDnXgesvdjSetSortEig);
GLASSHEAP_SUCCEEDS(cusolverDnXgesvdjSetTolerance);

GLASSHEAP_TYPED(getrf, getrf, 5);
GLASSHEAP_TYPED(geqrf, geqrf, 5);
GLASSHEAP_TYPED(potrf, potrf, 5);
GLASSHEAP_TYPED(sytrf, sytrf, 4);
GLASSHEAP_TYPED(gesvd, gesvd, 3);
GLASSHEAP_TYPED(gesvdj, gesvdj, 12);
GLASSHEAP_TYPED(gesvdjBatched, gesvdjBatched, 11);
GLASSHEAP_TYPED(gesvdaStridedBatched, gesvdaStridedBatched, 16);
GLASSHEAP_TYPED(orgqr, ungqr, 7);
GLASSHEAP_TYPED(ormqr, unmqr, 11);
GLASSHEAP_TYPED(syevd, heevd, 7);
GLASSHEAP_TYPED(syevj, heevj, 7);
GLASSHEAP_TYPED(syevjBatched, heevjBatched, 7);
GLASSHEAP_UNBUFFERED(getrs);
GLASSHEAP_UNBUFFERED(potrs);
GLASSHEAP_UNBUFFERED(potrfBatched);
GLASSHEAP_UNBUFFERED(potrsBatched);
GLASSHEAP_GENERIC(potrf, 8);
GLASSHEAP_GENERIC(geqrf, 10);
GLASSHEAP_GENERIC(syevd, 11);
GLASSHEAP_GENERIC(syevBatched, 11);
GLASSHEAP_GENERIC(sytrs, 11);
GLASSHEAP_GENERIC(geev, 17);
GLASSHEAP_SOLVES(cusolverDnXpotrs);

// cuSPARSE's descriptors are plain host structures, so the real library keeps making them.
GLASSHEAP_HANDLE(cusparseCreate, cusparseDestroy, cusparseSetStream, cusparseGetStream);
GLASSHEAP_SUCCEEDS(cusparseSetPointerMode);
GLASSHEAP_SOLVES(cusparseXcoo2csr);
GLASSHEAP_SOLVES(cusparseXcsr2coo);
GLASSHEAP_SOLVES(cusparseSpMM);
GLASSHEAP_SOLVES(cusparseSpMV);
GLASSHEAP_SOLVES(cusparseSDDMM);
GLASSHEAP_SOLVES(cusparseSDDMM_preprocess);
GLASSHEAP_GIVES_SIZE(cusparseSpMM_bufferSize, 10, 0);
GLASSHEAP_GIVES_SIZE(cusparseSpMV_bufferSize, 9, 0);
GLASSHEAP_GIVES_SIZE(cusparseSDDMM_bufferSize, 10, 0);

}  // extern "C"

}  // namespace glassheap::sim
