#include "tools/sim/libraries/rank_exchange.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <thread>

namespace glassheap::sim {

namespace {

constexpr size_t kLargestPart = 512 << 10;

// In the run's scratch folder, so that a message that is never received is deleted with it.
std::string PathOf(const std::string& name) {
  const char* scratch = std::getenv("GLASSHEAP_RUN_SCRATCH");
  return (scratch != nullptr ? scratch : std::filesystem::temp_directory_path().native()) + name;
}

}  // namespace

struct RankExchange::Slot {
  bool IsGone() const { return process != 0 && kill(process, 0) != 0; }

  // Waits for the slot's message of a round. False if its process is gone.
  bool Await(uint64_t wanted) const {
    while (round < wanted) {
      if (IsGone()) return round >= wanted;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return true;
  }

  std::atomic<pid_t> process;
  std::atomic<uint64_t> round;
  // No rank gets more than one round ahead of another, so two buffers are enough.
  char messages[2][kLargestPart];
};

std::unique_ptr<RankExchange> RankExchange::Join(const std::string& name, int rank, int ranks) {
  const int descriptor = shm_open(name.c_str(), O_RDWR | O_CREAT, 0600);
  if (descriptor < 0) return nullptr;
  const size_t size = sizeof(Slot) * ranks;
  void* slots = ftruncate(descriptor, static_cast<off_t>(size)) == 0
                    ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                    : MAP_FAILED;
  close(descriptor);
  std::unique_ptr<RankExchange> exchange;
  if (slots != MAP_FAILED) {
    exchange = std::make_unique<RankExchange>(std::span(static_cast<Slot*>(slots), ranks), rank);
    exchange->slots_[rank].process = getpid();
    if (!exchange->AllGather({})) exchange = nullptr;
  }
  shm_unlink(name.c_str());
  return exchange;
}

RankExchange::~RankExchange() { munmap(slots_.data(), slots_.size_bytes()); }

std::optional<std::vector<char>> RankExchange::AllGather(std::span<const char> message) {
  std::vector<char> all(message.size() * slots_.size());
  size_t done = 0;
  do {
    const auto part = message.subspan(done, std::min(kLargestPart, message.size() - done));
    const uint64_t buffer = ++round_ % 2;
    std::ranges::copy(part, slots_[rank_].messages[buffer]);
    slots_[rank_].round = round_;
    for (size_t rank = 0; rank < slots_.size(); ++rank) {
      if (!slots_[rank].Await(round_)) return std::nullopt;
      std::copy_n(slots_[rank].messages[buffer], part.size(),
                  all.data() + rank * message.size() + done);
    }
    done += part.size();
  } while (done < message.size());
  return all;
}

bool RankExchange::Send(const std::string& name, std::span<const char> message) {
  const std::string path = PathOf(name);
  std::ofstream file(path + ".part", std::ios::binary);
  file.write(message.data(), static_cast<std::streamsize>(message.size()));
  file.close();
  return file.good() && std::rename((path + ".part").c_str(), path.c_str()) == 0;
}

std::optional<std::vector<char>> RankExchange::Receive(const std::string& name, int sender) const {
  const std::string path = PathOf(name);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  for (bool last = false; !last; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    last = slots_[sender].IsGone() || std::chrono::steady_clock::now() > deadline;
    std::ifstream file(path, std::ios::binary);
    if (!file) continue;
    unlink(path.c_str());
    return std::vector<char>(std::istreambuf_iterator(file), {});
  }
  return std::nullopt;
}

}  // namespace glassheap::sim
