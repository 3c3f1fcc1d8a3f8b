// A block is sent to a second process, which reads it and writes to it.
#include <variant>

#include "absl/strings/str_cat.h"
#include "tools/doctor/checks.h"
#include "tools/doctor/child.h"
#include "tools/doctor/gpu.h"
#include "tools/doctor/heap.h"

namespace glassheap::doctor {
namespace {

constexpr uint64_t kSize = 75 * kMiB;
constexpr uint32_t kSent = 0;
constexpr uint32_t kAnswered = 1;

void SendBlock(const Channel& channel, const SharedBlock& block) {
  channel.Send(block.offset);
  const auto* shared = std::get_if<SharedPages>(&block.memory);
  channel.Send(shared != nullptr ? shared->pages.size() : 0);
  if (shared == nullptr) return channel.Send(std::get<SegmentExport>(block.memory));
  channel.Send(shared->pid);
  channel.Send(shared->socket);
  for (const SharedPage& page : shared->pages) channel.Send(page);
}

SharedBlock ReceiveBlock(const Channel& channel) {
  const auto offset = channel.Receive<uint64_t>();
  const auto pages = channel.Receive<size_t>();
  if (pages == 0) return {channel.Receive<SegmentExport>(), offset};
  SharedPages shared = {channel.Receive<int>(), channel.Receive<SocketName>()};
  while (shared.pages.size() < pages) shared.pages.push_back(channel.Receive<SharedPage>());
  return {std::move(shared), offset};
}

// Opening fails in a compute mode that allows one process at a time.
Gpu OpenBesideSender() {
  try {
    return Gpu();
  } catch (const Failure& failure) {
    throw CannotJudge(absl::StrCat("a second process cannot use the GPU: ", failure.what()));
  }
}

std::string Receive(const Channel& sender, Backing backing) {
  const SharedBlock block = ReceiveBlock(sender);
  const Gpu gpu = OpenBesideSender();
  Heap heap(backing);
  const Buffer buffer = heap.Import(block, kSize);
  gpu.Expect(buffer, kSent, "what a second process read");
  gpu.Fill(gpu.NewStream(), buffer, kAnswered);
  gpu.Synchronize();
  return "";
}

}  // namespace

std::string CheckSharing(CheckRun& run) {
  const Child receiver([&run](const Channel& sender) {
    const auto receive = [&sender](CheckRun& own) { return Receive(sender, own.backing); };
    sender.SendOutcome(Judge(receive, run.backing));
  });
  const Gpu gpu;
  Heap heap(run.backing);
  CUstream stream = gpu.NewStream();
  heap.Allocate(stream, 3 * kMiB);  // So that the block may begin inside a page.
  const Buffer buffer = heap.Allocate(stream, kSize);
  gpu.Fill(stream, buffer, kSent);
  gpu.Synchronize();
  SendBlock(receiver.channel(), heap.Export(buffer));
  const Outcome theirs = receiver.channel().ReceiveOutcome();
  if (theirs.verdict == Verdict::kNotJudged) throw CannotJudge(theirs.text);
  if (theirs.verdict == Verdict::kFailed) throw Failure(theirs.text);
  gpu.Expect(buffer, kAnswered, "what a second process wrote");
  return "A second process reads and writes a block that was sent to it";
}

}  // namespace glassheap::doctor
