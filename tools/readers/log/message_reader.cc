#include "tools/readers/log/message_reader.h"

#include <algorithm>
#include <initializer_list>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "allocator/findings/finding.h"
#include "tools/readers/log/normalized_text.h"

namespace glassheap {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kTried = "triedtoallocate";
constexpr std::string_view kOpening = "outofmemory.triedtoallocate";
constexpr std::string_view kCutAsync = "outofmemoryerror:allocationondevice";
constexpr std::string_view kRejection = "outofmemory.allocationwaspreemptively";
constexpr size_t kLongestMessage = 8192;  // It lists every process on the device.
// Between two figures of PyTorch's lie a few words, and perhaps some lines that are not its own.
constexpr size_t kLongestGap = 768;
constexpr size_t kLongestWords = 32;

bool Has(std::string_view text, std::string_view words) { return FindWords(text, words) != kNone; }

// The text from `start` up to and with the first of `endings`. A message that was cut short ends
// where the next one opens, so that it borrows no figure from it.
std::string_view ReadUntil(Excerpt& excerpt, size_t start, Words endings,
                           size_t gap = kLongestGap) {
  for (size_t searched = start, limit = start + gap;;) {
    const std::string_view text = excerpt.text();
    size_t end = FindWords(text, "outofmemory", searched);
    for (const std::string_view ending : endings) {
      const size_t at = FindWords(text.substr(0, end), ending, searched);
      if (at != kNone) end = at + ending.size();
    }
    if (end != kNone) return text.substr(start, end - start);
    if (FindWords(text, "memoryinuse", searched) != kNone) limit = text.size() + gap;
    searched = std::max(start + kLongestWords, text.size()) - kLongestWords;
    if (text.size() > std::min(limit, kLongestMessage) || !excerpt.ReadOn())
      return text.substr(start);
  }
}

// The same up to `label`, with the figure that follows it.
std::string_view ReadPast(Excerpt& excerpt, size_t start, std::string_view label) {
  const size_t size = ReadUntil(excerpt, start, {label}).size() + kLongestWords;
  excerpt.ReadAtLeast(start + size);
  return std::string_view(excerpt.text()).substr(start, size);
}

// "(GPU 0; 11.91 GiB total capacity; 8.11 GiB already allocated; 513.06 MiB free; ...)"
void ReadList(std::string_view text, OomFigures& figures) {
  figures.device = NumberAfter(text, "gpu");
  figures.capacity = SizeBefore(text, "totalcapacity");
  figures.live = SizeBefore(text, "alreadyallocated");
  figures.free = SizeBefore(text, "free");
  figures.cap = SizeBefore(text, "allowed");
  figures.cached = SizeBefore(text, "cached");
  if (figures.cached) figures.wording = Wording::kCached;
  const std::optional<uint64_t> reserved = SizeBefore(text, "reserved");
  if (!reserved || !figures.live) return;
  figures.cached = *reserved - std::min(*reserved, *figures.live);
  figures.wording = Wording::kReserved;
}

// "GPU 0 has a total capacity of 15.77 GiB of which 1.12 MiB is free. Process 7 has ..."
void ReadSentences(std::string_view text, OomFigures& figures) {
  figures.device = NumberAfter(text, "gpu");
  figures.capacity = SizeAfter(text, Has(text, "capactyof") ? "capactyof" : "capacityof");
  figures.free = SizeAfter(text, "ofwhich");
  figures.this_process = SizeAfter(text, "thisprocesshas");
  figures.cap = SizeBefore(text, "allowed");
  if (figures.this_process == 0) figures.this_process.reset();  // NVML did not know.
  figures.live = SizeBefore(text, "isallocatedby");
  figures.in_private_pools = SizeBefore(text, "allocatedinprivatepools");
  figures.cached = SizeBefore(text, "isreservedby");
  if (figures.cached) figures.wording = Wording::kSentences;
  // The pools' free blocks, which PyTorch counts as allocated and not as unallocated.
  if (figures.in_private_pools && figures.live && figures.cached) {
    figures.in_private_pools = std::min(*figures.in_private_pools, *figures.live);
    *figures.live -= *figures.in_private_pools;
    *figures.cached += *figures.in_private_pools;
  }
  for (size_t at = FindWords(text, "process"); at != kNone;
       at = FindWords(text, "process", at + 1)) {
    const std::string_view sentence = text.substr(at, 2 * kLongestWords);
    const std::optional<uint64_t> pid = NumberAfter(sentence, "process");
    const std::optional<uint64_t> bytes = SizeAfter(sentence, "has");
    if (pid && bytes) figures.processes.push_back({*pid, *bytes});
  }
}

// Its verdict has been worked out already, from more than a log can show.
void ReadGlassheap(std::string_view text, OomFigures& figures) {
  figures.wording = Wording::kGlassheap;
  figures.device = NumberAfter(text, "ongpu");
  constexpr std::string_view kLast = "free";
  if (const size_t end = FindWords(text, kLast, FindWords(text, "outside")); end != kNone) {
    const std::string_view balance = text.substr(0, end + kLast.size());
    figures.capacity = SizeAfter(balance, ".device");
    figures.live = SizeBefore(balance, "live").value_or(0);
    figures.cached = SizeBefore(balance, "cached").value_or(0);
    figures.free = SizeBefore(balance, kLast).value_or(0);
  }
  size_t first = kNone;
  for (const std::string_view kind : kFindingKindNames) {
    const size_t at = FindWords(text, "1." + absl::StrReplaceAll(kind, {{"_", ""}}));
    if (at >= first) continue;
    first = at;
    figures.finding = kind;
  }
}

OomFigures ReadAllocatorMessage(Excerpt& excerpt, size_t start) {
  excerpt.ReadAtLeast(start + 2 * kLongestWords);
  const std::string_view opening =
      std::string_view(excerpt.text()).substr(start, 2 * kLongestWords);
  if (opening.starts_with("morethan1eb")) return {.wording = Wording::kExabyte};
  OomFigures figures = {.wanted = SizeAfter(excerpt.text(), kTried)};
  if (Has(opening, "hasatotal")) {
    ReadSentences(ReadUntil(excerpt, start, {"isreservedby"}), figures);
    constexpr std::string_view kReserve = "expandablesegmentreserve";
    if (figures.wording == Wording::kSentences && figures.free > figures.wanted &&
        ReadUntil(excerpt, start, {kReserve, "seedocumentation"}).ends_with(kReserve)) {
      figures.wording = Wording::kSegmentReserve;
    }
  } else if (Has(opening, "totalcapacity")) {
    ReadList(ReadUntil(excerpt, start, {"cached", "reserved"}), figures);
  } else if (Has(opening, "ongpu")) {
    ReadGlassheap(
        ReadUntil(excerpt, start, {"topsites", "glassheapreport", "nodumpwas"}, kLongestMessage),
        figures);
  }
  return figures;
}

// "Allocation on device 0 would exceed allowed memory. (out of memory)", then one figure a line.
OomFigures ReadAsyncMessage(Excerpt& excerpt, size_t start, std::string_view before) {
  constexpr std::string_view kLastLabel = "memoryfraction";
  const std::string_view text = ReadPast(excerpt, start, kLastLabel);
  return {.wording = Wording::kAsync,
          .device = NumberAfter(before, "ondevice"),
          .wanted = SizeAfter(text, "requested"),
          .capacity = SizeAfter(text, "devicelimit"),
          .live = SizeAfter(text, "currentlyallocated"),
          .free = SizeAfter(text, Has(text, "tohip") ? "tohip" : "tocuda"),
          .cap = SizeAfter(text, kLastLabel)};
}

// "Allocation was preemptively rejected because it would exceed ... Requested size: 2.00 GiB"
OomFigures ReadRejection(Excerpt& excerpt, size_t start) {
  return {.wording = Wording::kRejected,
          .wanted = SizeAfter(ReadPast(excerpt, start, "requestedsize"), "requestedsize")};
}

// Some releases print the device's number as a character, so that device 0 ends the message.
std::optional<OomFigures> ReadCutAsyncMessage(Excerpt& excerpt, size_t start) {
  excerpt.ReadAtLeast(start + kLongestWords);
  if (Has(std::string_view(excerpt.text()).substr(start, kLongestWords), "wouldexceed")) {
    return std::nullopt;  // It is whole, and is found by its "out of memory".
  }
  return OomFigures{.wording = Wording::kCut};
}

}  // namespace

std::optional<OomFigures> ReadMessage(Excerpt& excerpt) {
  if (excerpt.StartsWith(kTried)) {
    const OomFigures figures = ReadAllocatorMessage(excerpt, kTried.size());
    return figures.capacity ? std::optional(figures) : std::nullopt;
  }
  if (excerpt.StartsWith(kCutAsync)) return ReadCutAsyncMessage(excerpt, kCutAsync.size());
  const bool whole = excerpt.StartsWith("outofmemory");
  if (!whole && !excerpt.StartsWith("memory")) return std::nullopt;
  const size_t skipped = whole ? 0 : kOpening.find("memory");
  const std::string_view opening = kOpening.substr(skipped);
  const std::array<std::string, 2> before = excerpt.Before();
  const auto follows = [&](Words choices) {
    return std::ranges::any_of(before, [&](std::string_view text) {
      return absl::ConsumeSuffix(&text, kOpening.substr(0, skipped)) &&
             std::ranges::any_of(choices, [&](auto words) { return text.ends_with(words); });
    });
  };

  if (!follows({""})) return std::nullopt;
  if (follows({"allowedmemory."})) {
    return ReadAsyncMessage(excerpt, opening.find('.'), before[0] + before[1]);
  }
  if (follows({"cudaerror:", "hiperror:", "cudadrivererror:", "runtimeerror2:", "tritonerrorcuda:",
               "cudafailure", "cudafailure2", "cudafailure2:", "cudafailure:", "cudaerror2:",
               "cudamallocfailed:", "cudaerrormemoryallocation:"})) {
    return OomFigures{.wording = Wording::kDriver};
  }
  const std::string_view rejection = kRejection.substr(skipped);
  if (excerpt.StartsWith(rejection)) return ReadRejection(excerpt, rejection.size());
  if (!excerpt.StartsWith(opening)) return std::nullopt;
  OomFigures figures = ReadAllocatorMessage(excerpt, opening.size());
  if (!figures.capacity && !follows({"cuda", "hip"})) return std::nullopt;
  return figures;
}

}  // namespace glassheap
