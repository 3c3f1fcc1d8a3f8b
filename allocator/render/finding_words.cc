#include "allocator/render/finding_words.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/base/sizes.h"
#include "allocator/render/holding_words.h"
#include "allocator/render/text.h"
#include "allocator/render/warnings.h"
#include "allocator/render/wording.h"
#include "allocator/render/working_set_words.h"

namespace glassheap {
namespace {

using absl::StrAppend;
using absl::StrCat;

FindingWords Words(const Finding& finding, const OversizedFacts& facts) {
  const uint64_t total = facts.device_total;
  std::string evidence = "This one request is larger than any device.";
  if (total > 0) {
    const uint64_t times = finding.bytes / total;
    std::string size = times < 2 ? "more than" : Grouped(times) + " times";
    size += finding.bytes > total ? " the whole device" : " a CUDA context leaves of the device";
    evidence = StrCat("This one request is ", size, ", so freeing memory cannot help.");
  }
  if (finding.bytes > INT64_MAX) {
    evidence += " It may be a negative number.";
  } else if (const auto& guess = facts.broadcast) {
    StrAppend(&evidence, " It equals ", Grouped(guess->rows), " x ", Grouped(guess->columns),
              " elements of ", Count(guess->element_bytes, "byte"),
              ", and tensors of those lengths are live (one from ", guess->where,
              "), so this may be a broadcast such as (n, 1) with (n,).");
  }
  return {evidence, StrCat("Check the shapes at ", finding.where,
                           ". If they are meant, compute the result in pieces.")};
}

FindingWords Words(const Finding&, const MappingsFacts& facts) {
  return {
      StrCat(
          "The driver allows only so many mappings, and refused another although ",
          FormatSize(facts.device_free),
          " of the device is free. The limit seems to be shared by all processes of the machine."),
      facts.pages ? "Set a larger page_size, or backing=segments, in GLASSHEAP for every process "
                    "on this machine: both take fewer mappings."
                  : "This process maps no pages. Have the others on this machine take fewer "
                    "mappings: under Glassheap, with a larger page_size or backing=segments."};
}

FindingWords Words(const Finding&, const CapFacts& facts) {
  std::string share;
  if (facts.device_total > 0) {
    share = StrCat(" (", Percent(facts.cap, facts.device_total), " of the device)");
  }
  return {StrCat("This process is limited to ", FormatSize(facts.cap), share,
                 " and reached that, while ", FormatSize(facts.device_free),
                 " of the device was free."),
          facts.set_at
              ? StrCat("Raise or remove the memory fraction that is set at ", *facts.set_at, ".")
              : "Raise or remove the limit: per_process_memory_fraction in PYTORCH_ALLOC_CONF or "
                "PYTORCH_CUDA_ALLOC_CONF, or a call of set_per_process_memory_fraction()."};
}

FindingWords Words(const Finding&, const HeldFacts& facts) {
  return {Sentence(EvidenceText(facts.holding)), Sentence(ActionText(facts.holding))};
}

std::string WhenFull(const GrowthRate& rate, std::string_view memory) {
  if (!rate.steps_left || *rate.steps_left == 0) return "";
  return StrCat(" At this rate ", memory, " is full in about ", Count(*rate.steps_left, "step"),
                ".");
}

std::string GrowthEvidence(const Finding& finding, const GrowthFacts& facts) {
  const GrowthRate rate = finding.growth.value_or(GrowthRate());
  const std::string period = StrCat(" per step for ", Count(rate.steps, "step"));
  const std::string host = SizePerStep(rate.host_bytes_per_step);
  if (facts.host_gain > 0) {
    std::string text = StrCat("Host memory has risen by ", host, period, ", ",
                              FormatSize(facts.host_gain), " in all.");
    if (facts.graph) {
      StrAppend(&text, " ", Quoted(HolderText(finding.holder), "One tensor"),
                " keeps the graphs of ", Count(facts.passes, "forward call"), ", ",
                Count(facts.nodes, "node"), ", which live on the host.");
    }
    return text + WhenFull(rate, "the host's memory");
  }
  std::string text = StrCat("It has risen by ", SizePerStep(rate.bytes_per_step));
  if (rate.blocks_per_step > 0) {
    StrAppend(&text, " and ", BlocksPerStep(rate.blocks_per_step),
              rate.blocks_per_step == 1 ? " block" : " blocks");
  }
  StrAppend(
      &text, period, "; host memory ",
      rate.host_bytes_per_step > 0 ? "rises by " + host + " per step." : "is not rising steadily.");
  if (facts.graph && !facts.remedy) text += " What is kept carries each step's autograd graph.";
  if (facts.remedy) StrAppend(&text, " ", Sentence(EvidenceText(*facts.remedy)));
  return text + WhenFull(rate, "the device");
}

std::string GrowthAdvice(const Finding& finding, const GrowthFacts& facts) {
  if (facts.remedy) return Sentence(ActionText(*facts.remedy));
  if (facts.graph) {
    const std::string no_grad = StrCat("; if no backward pass follows, run the loop under ",
                                       facts.python ? "torch.no_grad()" : "torch::NoGradGuard");
    return StrCat("Call detach() or item() on what each step keeps in ",
                  Quoted(HolderText(ContainerOf(finding.holder)), "the result"),
                  facts.had_backward ? "" : no_grad, ".");
  }
  if (facts.host_gain > 0) return "Look for what each step adds to a list or a cache on the host.";
  if (const std::string_view flag = FrameworksRemedy(finding.holder); !flag.empty()) {
    return std::string(flag);
  }
  return StrCat("Unless it is meant to grow (then set GLASSHEAP=intended=", finding.where,
                "), bound ",
                Quoted(HolderText(ContainerOf(finding.holder)), "what keeps these tensors"),
                " or move what it keeps to the CPU.");
}

FindingWords Words(const Finding& finding, const GrowthFacts& facts) {
  return {GrowthEvidence(finding, facts), GrowthAdvice(finding, facts)};
}

FindingWords Words(const Finding&, const PoolFacts& facts) {
  std::string owner = facts.graph ? "the pool of a CUDA graph" : "a MemPool";
  std::string advice =
      "Delete the graph and the tensors that it returned before this request. If it is still "
      "needed, capture a smaller computation.";
  if (facts.pools > 1) {
    owner = facts.graph ? "the pools of " + Count(facts.pools, "CUDA graph")
                        : Count(facts.pools, "MemPool");
    advice =
        "Let graphs that never run at once share one pool (pool=first.pool()), or delete those "
        "that are done with, and their outputs.";
  }
  if (!facts.graph) {
    advice =
        "Delete the MemPool and its tensors once they are done with, or make it with "
        "use_on_oom=True.";
  }
  if (facts.made_at != kUnknownWhere) {
    StrAppend(&owner, facts.graph ? " captured at " : " made at ", facts.made_at);
  }
  return {StrCat("These bytes are free, but belong to ", owner,
                 ". Nothing else may use them, and empty_cache() leaves them."),
          advice};
}

FindingWords Words(const Finding&, const PendingFacts& facts) {
  return {
      StrCat("These blocks were freed after record_stream(), and wait for another stream.",
             facts.capturing ? " That wait cannot end while a CUDA graph is being captured." : ""),
      "Instead of record_stream(), make the allocating stream wait for the other one (wait_stream) "
      "before the tensor is freed."};
}

FindingWords Words(const Finding&, const IdleInCaptureFacts&) {
  return {
      "The cache holds this much idle memory, but none can be moved or released while a CUDA graph "
      "is being captured.",
      "Call empty_cache() just before the capture begins."};
}

FindingWords Words(const Finding& finding, const PinnedFacts& facts) {
  const std::string evidence =
      StrCat("Free memory that shares a ", facts.pages_help ? "segment" : "page or segment",
             " with a live block cannot be given back or joined. ", Count(facts.blocks, "block"),
             " from that line, ", FormatSize(facts.bytes), " in all, ",
             facts.blocks == 1 ? "pins " : "pin ", FormatSize(facts.pinned), ".");
  if (!facts.pages_help) {
    return {evidence,
            StrCat("Allocate the long-lived tensors at ", finding.where,
                   " together and before the short-lived ones, or as slices of one tensor.")};
  }
  if (facts.origin == Origin::kPyTorch) {
    return {evidence,
            "Use an allocator that maps pages: run under Glassheap, or set "
            "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."};
  }
  return {evidence,
          StrCat("Let Glassheap use pages (remove backing=segments or expandable_segments:False). "
                 "If segments are needed, call empty_cache() before ",
                 finding.where, ".")};
}

FindingWords Words(const Finding&, const ProcessesFacts& facts) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const OtherProcess& process : facts.processes) {
    if (parts.size() == kMostNamed) break;
    parts.push_back(StrCat(ProcessName(process), " has ", FormatSize(process.bytes)));
  }
  if (facts.processes.size() > kMostNamed) {
    parts.push_back(StrCat(facts.processes.size() - kMostNamed, " more have the rest"));
  }
  return {
      StrCat("The device is shared: ", absl::StrJoin(parts, ", "), "."),
      "Stop what should not be running there, or choose another device with CUDA_VISIBLE_DEVICES."};
}

FindingWords Words(const Finding&, const LibraryFacts& facts) {
  return {StrCat(facts.name, " took ", FormatSize(facts.bytes),
                 " straight from CUDA, and has not given it back."),
          StrCat("Have ", facts.name, " free that memory or take less before this request.")};
}

FindingWords Words(const Finding& finding, const UnknownOwnerFacts& facts) {
  const bool here = facts.in_this_process;
  return {StrCat(FormatSize(finding.bytes + facts.context),
                 " of the device is in use without having come through the allocator",
                 facts.context > 0 ? ", which is more than a CUDA context takes. " : ". ",
                 here ? "No other process accounts for it, so a library in this one probably does."
                      : "It belongs to another process or to a library in this one."),
          StrCat(here ? "Run" : "See nvidia-smi for other processes, or run",
                 " with GLASSHEAP=cupti=1 to see which library and line took it.")};
}

FindingWords Words(const Finding& finding, const SpilledFacts& facts) {
  return {StrCat(Count(facts.blocks, "block"), facts.blocks == 1 ? " has" : " have",
                 " stayed in host memory for up to ", Count(facts.steps, "step"),
                 ". A spilled block never moves back, so each kernel that uses it is slow."),
          StrCat("Allocate the tensors at ", finding.where,
                 " before the device is full, or replace each with a clone() once it has room.")};
}

FindingWords Words(const Finding&, const CorruptionFacts& facts) {
  return {CorruptionSentence(facts),
          facts.damage.kind == Corruption::Kind::kPastEnd
              ? "Check the bounds in the kernels that write to this tensor. Calls of "
                "glassheap.check() between them show which one it is."
              : "Keep the tensor alive while anything has its pointer. If another stream uses it, "
                "call record_stream() before it is freed."};
}

std::string_view BytesAre(FindingKind kind) {
  switch (kind) {
    case FindingKind::kOversizedRequest:
      return " asked for at ";
    case FindingKind::kMappings:
      return " could not be mapped for the request at ";
    case FindingKind::kCap:
      return " of the device is withheld from the request at ";
    case FindingKind::kPrivatePool:
      return " kept in a pool, last used at ";
    case FindingKind::kPendingFrees:
      return " freed but still waiting, allocated at ";
    case FindingKind::kFragmentation:
      return " cached but unusable, beside blocks allocated at ";
    case FindingKind::kOutside:
      return " taken outside the allocator at ";
    case FindingKind::kSpilled:
      return " stays in host memory, allocated at ";
    case FindingKind::kCorruption:
      return " wrongly written in or after the tensor allocated at ";
    case FindingKind::kWorkingSet:
      return " in ordinary use; the largest need is at ";
    default:
      return " allocated at ";
  }
}

}  // namespace

FindingWords WordsOf(const Finding& finding) {
  return std::visit([&](const auto& facts) { return Words(finding, facts); }, finding.facts);
}

std::string HolderOf(const Finding& finding) {
  if (const auto* library = std::get_if<LibraryFacts>(&finding.facts)) return library->name;
  const auto* others = std::get_if<ProcessesFacts>(&finding.facts);
  return others != nullptr ? ProcessName(others->processes.front()) : HolderText(finding.holder);
}

std::string Headline(const Finding& finding) {
  const bool host_only = finding.growth && finding.bytes == 0;
  std::string text =
      StrCat(NameOf(finding.kind), ": ", host_only ? "host memory" : FormatSize(finding.bytes));
  if (!finding.where.empty()) StrAppend(&text, BytesAre(finding.kind), finding.where);
  const std::string holder = HolderOf(finding);
  if (holder.empty()) return text;
  return StrCat(text, ", held by ",
                finding.kind == FindingKind::kOutside ? holder : Quoted(holder, ""));
}

std::string FixText(const Finding& finding) {
  const std::string advice = WordsOf(finding).advice;
  if (advice.empty()) return "";
  const bool frees =
      finding.kind != FindingKind::kOversizedRequest && finding.kind != FindingKind::kWorkingSet;
  return StrCat("Fix: ", advice, finding.enough && frees ? " The request would then fit." : "");
}

}  // namespace glassheap
