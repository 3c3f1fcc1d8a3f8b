#include "tools/views/explain/advice.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "allocator/base/sizes.h"
#include "allocator/render/text.h"

namespace glassheap {
namespace {

std::string Size(std::optional<uint64_t> bytes) { return FormatSize(bytes.value_or(0)); }

std::string SizeAndShare(std::optional<uint64_t> bytes, const OomFigures& figures) {
  const uint64_t capacity = std::max<uint64_t>(figures.capacity.value_or(0), 1);
  return absl::StrCat(Size(bytes), " (", Percent(bytes.value_or(0), capacity), " of the device)");
}

LogAdvice OnOversized(const OomFigures& figures) {
  std::string evidence = "One request alone is larger than any device.";
  if (figures.capacity) {
    evidence = absl::StrCat("One request of ", Size(figures.wanted), " cannot fit a device of ",
                            Size(figures.capacity), ", whatever else is freed.");
  }
  return {evidence,
          "Check the shapes at the last line of the traceback. An unintended broadcast, such as "
          "(N,1) against (N,), a full N x N matrix or a corrupt size is the usual reason. If the "
          "shape is meant, work in chunks.",
          "Which operand has the wrong shape."};
}

LogAdvice OnCap(const OomFigures& figures) {
  if (figures.wording == Wording::kRejected) {
    return {
        "PyTorch refused the request at once, because with it this process would pass "
        "per_process_memory_fraction.",
        "Raise that fraction, or remove throw_on_cudamalloc_oom from PYTORCH_ALLOC_CONF, so "
        "that PyTorch first releases its cache.",
        "How much was live, and whether the device had room."};
  }
  if (figures.wording == Wording::kSegmentReserve) {
    return {absl::StrCat("The request is larger than an expandable segment may grow, though the "
                         "device had ",
                         Size(figures.free), " free."),
            "Raise or remove expandable_segments_reserve and expandable_segments_reserve_by_class "
            "in PYTORCH_ALLOC_CONF.",
            ""};
  }
  return {absl::StrCat("This process is limited to ", Size(figures.cap),
                       ", and the device still had ", Size(figures.free), " free."),
          "Raise or remove the limit: torch.cuda.set_per_process_memory_fraction, or "
          "per_process_memory_fraction in PYTORCH_ALLOC_CONF.",
          "Where the limit was set; a framework may have done it."};
}

LogAdvice OnPrivatePool(const OomFigures& figures) {
  return {
      absl::StrCat(SizeAndShare(figures.in_private_pools, figures),
                   " is free, but kept for CUDA graphs or a MemPool, and serves no other request. "
                   "PyTorch's message counts it as allocated."),
      "Capture fewer graphs or shapes, let them share one pool, or delete those that are no "
      "longer replayed. torch.compile(mode=\"reduce-overhead\") captures one for each shape.",
      "Which graph or pool it is."};
}

LogAdvice OnFragmentation(const OomFigures& figures) {
  const bool has_expandable = figures.wording == Wording::kSentences;
  return {
      absl::StrCat(SizeAndShare(*figures.cached -
                                    std::min(*figures.cached, figures.in_private_pools.value_or(0)),
                                figures),
                   " is held by PyTorch but unused, in pieces that cannot serve a request of ",
                   Size(figures.wanted), "."),
      absl::StrCat(has_expandable ? "Set" : "On PyTorch 2.1 or later, set",
                   " PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or run on Glassheap. "
                   "Fewer distinct shapes help too. empty_cache() will not: PyTorch had "
                   "already released all that it could."),
      "Which tensors pin those pieces, and whether the rest of the step would fit."};
}

LogAdvice OnOtherProcess(const OomFigures& figures, const LogVerdict& verdict) {
  constexpr size_t kNamed = 3;
  constexpr std::string_view kRanksFix =
      "call torch.cuda.set_device(local_rank) before anything touches CUDA, and load checkpoints "
      "with map_location.";
  std::string evidence =
      absl::StrCat("Other processes hold ", SizeAndShare(verdict.other_processes, figures), ".");
  std::vector<ProcessUse> largest = figures.processes;
  std::ranges::stable_sort(largest, std::greater(), &ProcessUse::bytes);
  largest.resize(std::min(largest.size(), kNamed));
  for (const ProcessUse& process : largest) {
    absl::StrAppend(&evidence, " Process ", process.pid, " has ", FormatSize(process.bytes), ".");
  }
  if (!figures.this_process) evidence += " One of those listed is taken to be this process.";
  if (figures.processes.empty()) evidence += " They are not listed, as happens across containers.";
  if (verdict.rank_contexts > 0) {
    absl::StrAppend(&evidence, " ", verdict.rank_contexts,
                    " of them hold about the same small amount, as this job's other ranks do if "
                    "each has made a CUDA context on this GPU.");
    return {evidence,
            absl::StrCat("In each rank, ", kRanksFix, " nvidia-smi shows whose they are."),
            "Whether those are this job's ranks, and whether the rest of the step would fit."};
  }
  return {evidence,
          absl::StrCat("Look at nvidia-smi, then stop them or choose another device with "
                       "CUDA_VISIBLE_DEVICES. If they are this job's other ranks, ",
                       kRanksFix),
          "What those processes are, and whether this one would fit alone."};
}

LogAdvice OnOutside(const OomFigures& figures, const LogVerdict& verdict) {
  const std::string held =
      SizeAndShare(*verdict.outside - verdict.other_processes.value_or(0), figures);
  if (verdict.other_processes) {
    return {absl::StrCat("This process holds ", held,
                         " that did not come through PyTorch's allocator."),
            "Look for another library that uses the GPU here. TensorFlow and JAX take most of a "
            "device at once unless told not to; NCCL, CuPy and TensorRT keep their own memory.",
            "Which library it is."};
  }
  if (figures.wording == Wording::kAsync) {
    return {absl::StrCat(held,
                         " is neither in use by PyTorch nor free. That includes the cache of the "
                         "cudaMallocAsync back end, which this message leaves out."),
            "Run once without backend:cudaMallocAsync, for a message with all the figures, and "
            "look at nvidia-smi while the job runs.",
            "How much of it is that cache, another process or another library."};
  }
  const bool most = *verdict.outside > *figures.live + figures.cached.value_or(0);
  return {absl::StrCat(held, " is neither PyTorch's nor free, which is more than a CUDA context ",
                       most ? "takes: most likely another process has it."
                            : "usually takes. It may be another library's or another process's, "
                              "or what Windows keeps for itself."),
          "Look at nvidia-smi while the job runs.",
          "Whether it is another process or another library in this one."};
}

LogAdvice OnLiveMemory(const OomFigures& figures, const LogVerdict& verdict) {
  std::string evidence =
      absl::StrCat("Tensors in use take ", SizeAndShare(figures.live, figures),
                   *figures.live > *figures.capacity
                       ? ", so the driver was already spilling into host memory."
                       : absl::StrCat(", and ", Size(figures.wanted), " more were wanted."));
  if (verdict.too_large_for_any_layout && *figures.live <= *figures.capacity) {
    absl::StrAppend(&evidence, " Together that is ", FormatSize(*figures.live + *figures.wanted),
                    ", which would not fit even with no byte lost to fragmentation.");
  }
  return {evidence,
          absl::StrCat(
              *figures.wanted > *figures.live
                  ? "The request is larger than all else in use, so first check the shapes at the "
                    "last line of the traceback. "
                  : "",
              "If it fails in the first steps, use a smaller batch, checkpointing or lower "
              "precision. If it fails later, look for tensors that are kept from step to step, "
              "such as a loss summed without detach(). empty_cache() frees no tensor that is in "
              "use."),
          "Whether those tensors are needed or kept by mistake, and which line made them."};
}

LogAdvice OnLibrary(const OomFigures& figures) {
  const bool certain = figures.wording == Wording::kLibrary;
  return {absl::StrCat(figures.library,
                       certain ? " could not allocate device memory."
                               : " could not start, which most often means a full device.",
                       " It asks the driver itself, so PyTorch's cache is of no use to it, and is "
                       "not released for it."),
          "Look at nvidia-smi for other processes, and use a smaller batch or model. Calling the "
          "library once before memory fills, or torch.cuda.empty_cache() just before, leaves it "
          "room. If the device is not full, run with CUDA_LAUNCH_BLOCKING=1: an earlier kernel's "
          "failure, such as an index out of range in an embedding, shows as this error too.",
          "How full the device was, and who held the memory."};
}

LogAdvice OnRetry(const OomFigures& figures) {
  return {
      absl::StrCat(figures.wanted && figures.free
                       ? absl::StrCat("The driver refused ", Size(figures.wanted), " with ",
                                      Size(figures.free), " free")
                       : "The driver refused a request",
                   ", so PyTorch released its cache and tried again. This is a warning: unless an "
                   "out-of-memory error follows, the retry succeeded."),
      "A few at the start do no harm. Each waits for the device, so if they recur the job is "
      "slowed and close to failing: leave it more room with a smaller batch.",
      "How much of the device was live, and how much was cached."};
}

LogAdvice OnRefusedWithRoom(const OomFigures& figures) {
  return {absl::StrCat("The driver refused ", Size(figures.wanted), " while it reported ",
                       Size(figures.free), " free."),
          "Look for a limit outside PyTorch: host memory or the page file on Windows and WSL, "
          "`ulimit -v`, or a shared GPU's quota. Memory may also have been freed just afterwards.",
          "Why the driver refused."};
}

LogAdvice OnGlassheap(const OomFigures& figures) {
  return {absl::StrCat("This message is Glassheap's, and gives its own verdict",
                       figures.finding.empty() ? "" : ": ", figures.finding, "."),
          "Read it in the log, or run `glassheap report` on the dump that it names.", ""};
}

LogAdvice OnUnknown(const OomFigures& figures) {
  if (figures.wording != Wording::kDriver) {
    return {"The message is cut short, and lacks the figures that would show the cause.",
            "Find the whole message. If it ends at \"GPU\" or \"on device\", PyTorch itself lost "
            "the rest, as some releases from 2.3 on do for device 0: upgrade it.",
            ""};
  }
  return {
      "CUDA itself ran out of memory, and this error gives no figures. It often means that the "
      "device was already full when the process started.",
      "Look at nvidia-smi.",
      "Who held the memory, and whether it was device or pinned host memory."};
}

}  // namespace

std::string_view TitleOf(Cause cause) {
  constexpr std::array<std::string_view, kCauseNames.size()> kTitles = {
      "an absurd request",
      "a cap",
      "a private pool",
      "fragmentation",
      "another process",
      "memory outside PyTorch",
      "live memory",
      "a refusal despite free memory",
      "given by Glassheap",
      "unknown",
      "no memory left for a library",
      "a retry on a full device"};
  return kTitles.at(static_cast<size_t>(cause));
}

LogAdvice AdviceOn(Cause cause, const OomFigures& figures, const LogVerdict& verdict) {
  switch (cause) {
    case Cause::kOversizedRequest:
      return OnOversized(figures);
    case Cause::kCap:
      return OnCap(figures);
    case Cause::kPrivatePool:
      return OnPrivatePool(figures);
    case Cause::kFragmentation:
      return OnFragmentation(figures);
    case Cause::kOtherProcess:
      return OnOtherProcess(figures, verdict);
    case Cause::kOutside:
      return OnOutside(figures, verdict);
    case Cause::kLiveMemory:
      return OnLiveMemory(figures, verdict);
    case Cause::kRefusedWithRoom:
      return OnRefusedWithRoom(figures);
    case Cause::kSeeReport:
      return OnGlassheap(figures);
    case Cause::kLibrary:
      return OnLibrary(figures);
    case Cause::kRetry:
      return OnRetry(figures);
    case Cause::kUnknown:
      break;
  }
  return OnUnknown(figures);
}

}  // namespace glassheap
