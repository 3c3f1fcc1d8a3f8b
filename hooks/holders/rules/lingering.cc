#include "hooks/holders/rules/lingering.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "hooks/holders/rules/components.h"
#include "hooks/holders/rules/deleted_models.h"
#include "hooks/holders/rules/skipped.h"

namespace glassheap {
namespace {

// Outside an OOM, last step's leftovers are no cause for alarm.
constexpr uint64_t kStepsUntilOld = 2;

class LingeringFinder {
 public:
  LingeringFinder(const ScanResult& scan, const CallerState& now, ObjectHeap* objects)
      : scan_(scan), links_(scan.links), now_(now), objects_(objects) {}

  Lingering Run() {
    const std::vector<VertexId> savers = links_.Select([&](VertexId v) { return Saves(v); });
    if (savers.empty() && !now_.out_of_memory) return {};
    FindUnused(savers);
    const VertexSet usable = Usable();
    running_ = Running();
    if (now_.out_of_memory) {
      std::vector<VertexId> nodes = FindGraphsOfDeletedModels(scan_, usable, running_);
      if (!nodes.empty()) result_.graphs.push_back({HoldReason::kDeletedModel, std::move(nodes)});
    }
    // Below the last node that saves, graphs meet in the parameters that they share.
    const VertexSet body = links_.Above(savers, kNextLink);
    const auto components = [&](bool wanted) {
      VertexSet members(links_.size());
      for (VertexId v = 0; v < links_.size(); ++v) {
        members[v] = body[v] && usable[v] == wanted && !links_[v].traits.released && !running_[v] &&
                     scan_.paths.IsOrdinary(v);
      }
      return SplitIntoComponents(scan_, members);
    };
    CheckUnusable(components(false));
    CheckUsable(components(true));
    return std::move(result_);
  }

 private:
  bool Saves(VertexId vertex) const {
    if (!links_.Is(vertex, VertexKind::kNode) || links_[vertex].traits.released) return false;
    return std::ranges::any_of(
        links_.From(vertex), [](const Links::Link& link) { return link.kind == EdgeKind::kSaved; });
  }

  bool WasRetained(const Component& component) const {
    return std::ranges::any_of(component.nodes, [&](VertexId node) {
      return std::ranges::any_of(now_.retained, [&](const RetainedRange& range) {
        return range.Contains(links_.NumberOf(node));
      });
    });
  }

  void FindUnused(const std::vector<VertexId>& savers) {
    if (objects_ == nullptr) return;
    const VertexSet above = links_.Above(savers, kAnyLink);
    const auto roots =
        links_.Select([&](VertexId v) { return above[v] && links_.Is(v, VertexKind::kRoot); });
    result_.unused = objects_->FindUnused(roots, /*lenient=*/now_.out_of_memory);
  }

  // The engine releases a node before it hands on to the next ones. In Python nothing else holds a
  // node unseen; in C++ each of the user's tensors does.
  bool IsWithEngine(VertexId vertex) const {
    return links_[vertex].traits.executing ||
           (objects_ != nullptr && links_.Is(vertex, VertexKind::kNode) &&
            links_.HasUnseenHolder(vertex));
  }

  // What a backward pass could still get to.
  VertexSet Usable() const {
    absl::flat_hash_set<std::pair<VertexId, VertexId>> unused;
    for (const UnusedReference& reference : result_.unused) {
      unused.emplace(reference.from, reference.to);
    }
    auto starts = links_.Select([&](VertexId v) {
      return links_.Is(v, VertexKind::kRoot) ||
             (links_.HasUnseenHolder(v) && !links_[v].traits.shown);
    });
    return links_.Below(std::move(starts), [&](VertexId from, const Links::Link& link) {
      const Vertex& source = links_[from];
      if (source.traits.exception || (source.traits.released && !IsWithEngine(from))) return false;
      // A shown output counts only where the user gave it a name, or computed with it.
      const bool by_shell = source.kind == VertexKind::kObject || source.tier == Tier::kInternals;
      if (links_[link.other].traits.shown && by_shell) return false;
      return !unused.contains(std::pair(from, link.other));
    });
  }

  // What the operator or the backward pass under way is working on.
  VertexSet Running() const {
    auto starts = links_.Select([&](VertexId v) {
      return IsWithEngine(v) || (objects_ != nullptr && links_.Is(v, VertexKind::kTensor) &&
                                 links_.HasUnseenHolder(v) && !links_[v].traits.shown);
    });
    return links_.Below(std::move(starts), [&](VertexId from, const Links::Link& link) {
      return links_.Is(link.other, VertexKind::kNode) &&
             (link.kind == EdgeKind::kNext || links_.Is(from, VertexKind::kTensor));
    });
  }

  void AddGraph(const Component& component, HoldReason reason) {
    auto found = std::ranges::find(result_.graphs, reason, &LingeringGraphs::reason);
    if (found == result_.graphs.end()) found = result_.graphs.insert(found, {.reason = reason});
    found->nodes.insert(found->nodes.end(), component.nodes.begin(), component.nodes.end());
  }

  void CheckUnusable(const std::vector<Component>& components) {
    const auto released = links_.Select([&](VertexId v) { return links_[v].traits.released; });
    const VertexSet below_released = links_.Below(released, kNextLink);
    const VertexSet above_released = links_.Above(released, kNextLink);
    for (const Component& component : components) {
      if (WasRetained(component)) {
        if (now_.out_of_memory) AddGraph(component, HoldReason::kRetained);
      } else if (std::ranges::any_of(component.nodes,
                                     [&](VertexId node) { return below_released[node]; })) {
        AddGraph(component, HoldReason::kBrokeOff);
      } else if (now_.out_of_memory || !above_released[component.newest]) {
        // The other kind is a branch that the loss left out, as healthy models have.
        AddGraph(component, HoldReason::kUnused);
      }
    }
  }

  // The graph that this thread added to last, unless that is the running one.
  const Component* Newest(const std::vector<Component>& components) const {
    uint64_t latest = 0;
    for (VertexId v = 0; v < links_.size(); ++v) {
      if (!links_.Is(v, VertexKind::kNode) || links_[v].traits.leaf) continue;
      const bool mine = links_.NumberOf(v).thread == now_.thread;
      if (mine && running_[v]) latest = std::max(latest, links_.NumberOf(v).sequence);
    }
    const Component* newest = nullptr;
    for (const Component& component : components) {
      const NodeNumber& number = links_.NumberOf(component.newest);
      if (number.thread != now_.thread || number.sequence < latest) continue;
      latest = number.sequence;
      newest = &component;
    }
    return newest;
  }

  // The nodes that depend on a parameter which the forward pass under way also uses.
  VertexSet SharingParameters(const Component* newest) const {
    std::vector<VertexId> current = links_.Select([&](VertexId v) { return running_[v]; });
    if (newest != nullptr)
      current.insert(current.end(), newest->nodes.begin(), newest->nodes.end());
    const VertexSet below = links_.Below(std::move(current), kNextLink);
    return links_.Above(
        links_.Select([&](VertexId v) { return below[v] && links_[v].traits.leaf; }), kNextLink);
  }

  std::optional<HoldReason> Staleness(const Component& component) const {
    if (std::ranges::none_of(component.nodes,
                             [&](VertexId node) { return links_[node].traits.stale; })) {
      return std::nullopt;
    }
    const bool retained = WasRetained(component);
    if (now_.out_of_memory) return retained ? HoldReason::kRetained : HoldReason::kStale;
    if (retained || component.step + kStepsUntilOld > now_.step) return std::nullopt;
    return HoldReason::kStale;
  }

  void CheckUsable(const std::vector<Component>& components) {
    if (components.empty()) return;
    const Component* newest = Newest(components);
    const VertexSet shares = SharingParameters(newest);
    const auto is_older_pass = [&](const Component& component) {
      return &component != newest && shares[component.newest] &&
             links_.NumberOf(component.newest).thread == now_.thread;
    };
    const size_t older_passes = std::ranges::count_if(components, is_older_pass);
    const SkippedGuess guess(links_, now_, /*python=*/objects_ != nullptr, newest, older_passes);
    const std::vector<const Component*> cut_off = guess.CutOffByError(components);
    const auto guess_for = [&](const Component& component) -> std::optional<HoldReason> {
      const bool older = !now_.in_backward && is_older_pass(component);
      if (WasRetained(component)) return older ? guess.ForRetained(component) : std::nullopt;
      if (std::ranges::binary_search(cut_off, &component)) return HoldReason::kAfterError;
      if (older) return guess.ForOlder(component);
      if (now_.in_backward) return guess.ForUnreached(component);
      return &component == newest ? guess.ForNewest(component) : std::nullopt;
    };
    for (const Component& component : components) {
      const bool in_use = &component == newest && links_[component.newest].traits.consumed;
      std::optional<HoldReason> reason = in_use ? std::nullopt : Staleness(component);
      if (!reason) reason = guess_for(component);
      if (reason) AddGraph(component, *reason);
    }
  }

  const ScanResult& scan_;
  const Links& links_;
  const CallerState& now_;
  ObjectHeap* const objects_;
  VertexSet running_;
  Lingering result_;
};

}  // namespace

Lingering FindLingering(const ScanResult& scan, const CallerState& now, ObjectHeap* objects) {
  return LingeringFinder(scan, now, objects).Run();
}

}  // namespace glassheap
