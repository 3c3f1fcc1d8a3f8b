"""Small edits to the heap's source, each of which breaks one clause of one promise."""

from typing import NamedTuple


class Mutation(NamedTuple):
    name: str
    file: str  # Under allocator/, and a .cc file, so that it costs one compilation.
    old: str  # Must occur once. Its white space matches any.
    new: str


LADDER = "heap/reclaim/reclaim_ladder.cc"
GROWTH = "heap/pages/page_growth.cc"
TABLE = "heap/pages/page_table.cc"
HEAP = "heap/device_heap.cc"
BLOCKS = "heap/in_use/block_table.cc"
SPARE = "heap/reclaim/spare_memory.cc"
PENDING = "heap/in_use/pending_frees.cc"
SHARING = "heap/control/sharing_control.cc"
SPILL = "heap/spill/spill.cc"
CHECKER = "heap/check/checker.cc"

MUTATIONS = [
    Mutation(
        "1: a page under part of a live block is idle",
        TABLE,
        "if (run.Holds(mapping.range)) idle",
        "idle",
    ),
    Mutation(
        "1: a pending block is free at once",
        BLOCKS,
        "if ((block->marks & kOtherStreams) == 0) return CompleteFree(block);",
        "return CompleteFree(block);",
    ),
    Mutation(
        "1: a pending block is free before its event is done",
        PENDING,
        "driver_.IsEventDone(user.device, queue.marks.front().event).value_or(false)",
        "true",
    ),
    Mutation(
        "1: an event covers frees that came after it",
        PENDING,
        "PassFirstMark(user, queue, complete); } } void PendingFrees::Cover",
        "PassAll(user, queue, complete); } } void PendingFrees::Cover",
    ),
    Mutation(
        "1: a block is free once one of its streams has passed",
        PENDING,
        "block->in_use.waits = users->second.size();",
        "block->in_use.waits = 1;",
    ),
    Mutation(
        "1: the event of a stream that may be destroyed is put off",
        PENDING,
        "|| !user.lasting ||",
        "||",
    ),
    Mutation("1: an exported page moves", GROWTH, "return page->exported;", "return false;"),
    Mutation("1: an exported page that was lent goes back", TABLE, "|| page->exported ||", "||"),
    Mutation(
        "1: an unreleased pool gives up memory",
        SPARE,
        "lane.pool->GivesUpMemoryTo(asker.key.pool)",
        "true",
    ),
    Mutation(
        "1: a graph's pool gives up memory in its own scope",
        SPARE,
        "lane.pool->GivesUpMemoryTo(asker.key.pool)",
        "lane.pool->users == 0 || lane.pool->id == asker.key.pool",
    ),
    Mutation(
        "1: empty_cache frees a live pool's memory",
        SPARE,
        "(lane.pool == nullptr || lane.pool->users == 0)",
        "(lane.pool == nullptr || !lane.pool->known_to_graph)",
    ),
    Mutation(
        "1: pages that were live in a capture do not move last",
        GROWTH,
        "return !page->known_to_graph;",
        "return true;",
    ),
    Mutation(
        "2: a move unmaps the old address",
        TABLE,
        "LeaveHomes(std::move(moved));",
        "LeaveHomes(moved); for (Page* p : moved) mappings_.Unmap(p->home).IgnoreError();",
    ),
    Mutation("2: the old addresses stay in use", TABLE, "LeaveHomes(std::move(moved));", ""),
    Mutation(
        "2: one page has two homes in a window",
        "heap/pages/page_window.cc",
        "if (std::max(uses, uses + sign) > 1) sums_.obstacles += sign;",
        "",
    ),
    Mutation("2: moving back calls the driver", GROWTH, "|| !TryAliases(miss)", "|| true"),
    Mutation(
        "3: the ladder releases with no fence",
        LADDER,
        "} return WaitAsRetry();",
        "} return absl::OkStatus();",
    ),
    Mutation(
        "3: the ladder unmaps aliases with no fence", LADDER, "GLASSHEAP_TRY(fence.Wait());", ""
    ),
    Mutation("3: empty_cache releases with no fence", HEAP, "GLASSHEAP_TRY(fence_.Wait());", ""),
    Mutation(
        "3: an import closes with no fence",
        SHARING,
        "fence_.Wait().IgnoreError();",
        "imports_.CloseRetired().IgnoreError();",
    ),
    Mutation(
        "3: aliases make way for a peer with no fence", SHARING, "GLASSHEAP_TRY(fence_.Wait());", ""
    ),
    Mutation(
        "3: a checkpoint is restored with no fence",
        "heap/control/checkpoints.cc",
        "GLASSHEAP_TRY(fence_.Wait());",
        "",
    ),
    Mutation("3: the fence leaves out peers", SHARING, "device_.AlsoWaitFor(device);", ""),
    Mutation(
        "3: the fence leaves out a recorded stream's device",
        BLOCKS,
        "if (!own_device) device_.AlsoWaitFor(user.device);",
        "",
    ),
    Mutation(
        "3: another stream's blocks are reused with no fence",
        LADDER,
        "lane.key.stream != own.stream ||",
        "",
    ),
    Mutation(
        "3: another pool's blocks are reused with no fence",
        LADDER,
        "if (lane.key.pool == own.pool || lent)",
        "",
    ),
    Mutation(
        "3: all threads' own streams count as one",
        "heap/blocks/lane.cc",
        "return {stream, thread};",
        "return {stream, 0};",
    ),
    Mutation(
        "4: a free waits",
        BLOCKS,
        "if (due && device_.MayWait())",
        "if (device_.MayWait() && device_.Synchronize().ok() && due)",
    ),
    Mutation(
        "4: every miss waits",
        LADDER,
        "if (device.MayWait() && blocks.pending() != 0) {",
        "if (device.MayWait() && fence.Wait().ok()) {",
    ),
    Mutation(
        "5: calls are not made in relaxed mode",
        "driver/cuda_contexts.cc",
        "CU_STREAM_CAPTURE_MODE_RELAXED",
        "CU_STREAM_CAPTURE_MODE_GLOBAL",
    ),
    Mutation(
        "5: pages move during a capture",
        GROWTH,
        "if (may_move && SurplusAliases() == 0)",
        "if (SurplusAliases() == 0)",
    ),
    Mutation(
        "5: pages go back to aliases during a capture",
        GROWTH,
        "!device_.MayWait() || !TryAliases(miss)",
        "!TryAliases(miss)",
    ),
    Mutation(
        "5: the ladder releases during a capture",
        LADDER,
        "if (!may_wait) return arena_->has_segments() ? GrowWithSegment(false) : WithoutWaiting();",
        "",
    ),
    Mutation(
        "5: aliases are unmapped during a capture",
        LADDER,
        "if (may_wait && count != 0)",
        "if (count != 0)",
    ),
    Mutation(
        "5: a capture shows only on its own stream",
        "heap/device/heap_device.cc",
        "if (!MayWait()) return false;",
        "",
    ),
    Mutation(
        "5: events are used during a capture",
        BLOCKS,
        "if (pending_.empty() || !device_.MayWait()) return;",
        "",
    ),
    Mutation(
        "5: an event is recorded on a capturing stream",
        PENDING,
        "if (capturing) return absl::OkStatus();",
        "",
    ),
    Mutation(
        "5: the probe runs during a capture",
        "heap/pools/router.cc",
        "if (!may_probe) return Backing::kSegments;",
        "",
    ),
    Mutation(
        "5: a capture counts only once it has begun",
        "heap/device/capture_monitor.cc",
        "announced ? Phase::kOpening : Phase::kQuiet",
        "Phase::kQuiet",
    ),
    Mutation(
        "5: a capture begins while a pool's allocator frees",
        "heap/heap_set.cc",
        "captures_.AwaitDelays();",
        "",
    ),
    Mutation(
        "5: a MemPool's scope counts as a capture",
        LADDER,
        "return device.MayWaitOn(asked_.key.stream.handle);",
        "return asked_.pool == nullptr && device.MayWait();",
    ),
    Mutation("6: callbacks run under the lock", LADDER, "Unlocked(callback);", "callback();"),
    Mutation(
        "6: a pool's allocator allocates under the lock",
        LADDER,
        "Unlocked([&] { return source->Allocate(length, stream); })",
        "source->Allocate(length, stream)",
    ),
    Mutation(
        "6: a pool's allocator frees under the lock",
        LADDER,
        "Unlocked([&] { return ReturnForeignSegments(std::move(foreign)); })",
        "ReturnForeignSegments(std::move(foreign))",
    ),
    Mutation(
        "OOM: the free ends of busy memory go unused",
        LADDER,
        "if (NoRoomYet(status)) status = Borrow();",
        "",
    ),
    Mutation(
        "OOM: other streams' pages go unused",
        LADDER,
        "window.unshared, BytesOf(spares)",
        "window.unshared, 0",
    ),
    Mutation(
        "OOM: large idle pages are never broken up", LADDER, "if (!everything) { donors", "{ donors"
    ),
    Mutation(
        "sites: a new page's bytes get a site",
        TABLE,
        "std::exchange(alike, {}), page->last_site",
        "std::exchange(alike, {}), kUnknownSite",
    ),
    Mutation(
        "spill: host memory goes back with no fence",
        SPILL,
        "device_.GiveBackAtNextFence(",
        "(void)device_.GiveBack(",
    ),
    Mutation(
        "spill: a request spills during a capture",
        SPILL,
        "&& device_.MayWaitOn(request.stream).value_or(false)",
        "",
    ),
    Mutation("spill: a pool's request spills", SPILL, "pool == kDefaultPool &&", ""),
    Mutation(
        "check: a block is filled at its free while other streams are busy",
        CHECKER,
        "if (MayFillAtFree(StreamOf(*block).handle))",
        "",
    ),
    Mutation(
        "check: a request fills the freed blocks of other streams",
        CHECKER,
        "&& StreamOf(*held->block) == key",
        "",
    ),
    Mutation(
        "check: a full quarantine is read with no wait",
        CHECKER,
        "GLASSHEAP_TRY(device_.Synchronize()); Shrink(limit_ / 2, 1);",
        "Shrink(limit_ / 2, 1);",
    ),
    Mutation(
        "check: a fence does not wait for the fills that it starts",
        CHECKER,
        "GLASSHEAP_TRY(device_.Synchronize()); // Blocks that the fence",
        "//",
    ),
    Mutation(
        "check: a check on demand does not wait for the fills that it starts",
        CHECKER,
        "GLASSHEAP_TRY(device_.Synchronize()); // For the fills",
        "//",
    ),
    Mutation(
        "check: a request fills and waits during a capture",
        CHECKER,
        "if (!may_wait) return absl::OkStatus();",
        "",
    ),
    Mutation(
        "check: a free fills during a capture",
        CHECKER,
        "|| !device_.MayWait()) return false;",
        ") return false;",
    ),
    Mutation(
        "check: a check on demand runs during a capture",
        CHECKER,
        "(!device_.MayWait()) {",
        "(false) {",
    ),
]
