#include "allocator/heap/sharing/imports.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "allocator/base/status_macros.h"
#include "allocator/heap/sharing/descriptor_client.h"

namespace glassheap {
namespace {

// A sender answers at once, unless it is stopped.
constexpr absl::Duration kSenderTimeout = absl::Seconds(60);

}  // namespace

absl::StatusOr<Address> Imports::Open(const SharedMemory& memory) {
  Import import;
  if (const auto* segment = std::get_if<SegmentExport>(&memory)) {
    GLASSHEAP_ASSIGN(import.address, driver_.ImportSegment(device_, *segment));
  } else {
    const auto& shared = std::get<SharedPages>(memory);
    for (const SharedPage& page : shared.pages) import.size += page.size;
    GLASSHEAP_ASSIGN(import.address, driver_.ReserveAddresses(device_, import.size, 0));
    if (absl::Status status = MapPages(shared, import); !status.ok()) {
      if (!Close(import).ok()) retired_.push_back(std::move(import));
      return status;
    }
  }
  const Address address = import.address;
  open_.emplace(address, std::move(import));
  return address;
}

absl::Status Imports::MapPages(const SharedPages& shared, Import& import) {
  Address next = import.address;
  for (std::span<const SharedPage> left = shared.pages; !left.empty();) {
    const auto batch = left.first(std::min(left.size(), kPagesPerRequest));
    left = left.subspan(batch.size());
    const auto descriptors = RunUnlocked(
        lock_, [&] { return FetchDescriptors(shared.socket, geteuid(), batch, kSenderTimeout); });
    if (!descriptors.ok()) {
      return {descriptors.status().code(),
              absl::StrCat("could not take shared pages from process ", shared.pid, ": ",
                           descriptors.status().message())};
    }
    for (size_t i = 0; i < batch.size(); ++i) {
      GLASSHEAP_ASSIGN(const PageHandle page,
                       driver_.ImportPage(device_, (*descriptors)[i].number()));
      import.pages.push_back(page);
      GLASSHEAP_TRY(driver_.Map(device_, next, batch[i].size, page));
      import.mappings.push_back({next, batch[i].size});
      next += batch[i].size;
    }
  }
  return driver_.GrantAccess(device_, import.address, import.size, owner_.users());
}

absl::Status Imports::AddUser(int device) {
  for (const auto& [address, import] : open_) {
    if (import.is_segment()) continue;
    GLASSHEAP_TRY(driver_.GrantAccess(device_, address, import.size, {&device, 1}));
  }
  return absl::OkStatus();
}

void Imports::Retire(Address address) {
  if (auto node = open_.extract(address)) retired_.push_back(std::move(node.mapped()));
}

absl::Status Imports::CloseRetired() {
  for (; !retired_.empty(); retired_.pop_back()) GLASSHEAP_TRY(Close(retired_.back()));
  return absl::OkStatus();
}

// After a failure, it carries on from where it stopped.
absl::Status Imports::Close(Import& import) {
  if (import.is_segment()) return driver_.CloseImportedSegment(device_, import.address);
  for (; !import.mappings.empty(); import.mappings.pop_back()) {
    const Mapping& last = import.mappings.back();
    GLASSHEAP_TRY(driver_.Unmap(device_, last.address, last.size));
  }
  for (; !import.pages.empty(); import.pages.pop_back()) {
    GLASSHEAP_TRY(driver_.ReleasePage(device_, import.pages.back()));
  }
  return driver_.FreeAddresses(device_, import.address, import.size);
}

}  // namespace glassheap
