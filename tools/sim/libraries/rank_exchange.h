// Passes small messages between the ranks of one communicator, through shared memory and files.
#ifndef GLASSHEAP_TOOLS_SIM_LIBRARIES_RANK_EXCHANGE_H_
#define GLASSHEAP_TOOLS_SIM_LIBRARIES_RANK_EXCHANGE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace glassheap::sim {

class RankExchange {
 public:
  // Returns once all ranks have joined. Null on failure.
  static std::unique_ptr<RankExchange> Join(const std::string& name, int rank, int ranks);

  struct Slot;
  RankExchange(std::span<Slot> slots, int rank) : slots_(slots), rank_(rank) {}
  ~RankExchange();
  RankExchange(const RankExchange&) = delete;
  RankExchange& operator=(const RankExchange&) = delete;

  // Every rank's message, in order of rank; all have one size. Nothing if a rank has died.
  std::optional<std::vector<char>> AllGather(std::span<const char> message);

  // A message from one rank to another. The sender does not wait. The receiver gets nothing if the
  // sender has died, or has left no message for a minute: on hardware a receive does not stop the
  // host, so a program may count on going on.
  static bool Send(const std::string& name, std::span<const char> message);
  std::optional<std::vector<char>> Receive(const std::string& name, int sender) const;

 private:
  std::span<Slot> slots_;
  int rank_;
  uint64_t round_ = 0;
};

}  // namespace glassheap::sim

#endif  // GLASSHEAP_TOOLS_SIM_LIBRARIES_RANK_EXCHANGE_H_
