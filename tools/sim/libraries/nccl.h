// What NCCL's stand-ins share.
#ifndef GLASSHEAP_TOOLS_SIM_LIBRARIES_NCCL_H_
#define GLASSHEAP_TOOLS_SIM_LIBRARIES_NCCL_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "tools/sim/libraries/rank_exchange.h"

namespace glassheap::sim {

inline constexpr int kNcclCudaFailed = 1;
inline constexpr int kNcclSystemFailed = 2;
inline constexpr int kNcclInvalidUsage = 5;
inline constexpr int kNcclRemoteFailed = 6;

struct Communicator {
  int rank = 0;
  int ranks = 1;
  int device = 0;
  std::string name;
  int splits = 0;
  std::unique_ptr<RankExchange> exchange;  // Null if all ranks are in this process.
  std::map<int, uint64_t> sent;            // Messages so far, by peer.
  std::map<int, uint64_t> received;
};

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_LIBRARIES_NCCL_H_
