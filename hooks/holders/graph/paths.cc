#include "hooks/holders/graph/paths.h"

#include <algorithm>
#include <map>
#include <utility>

namespace glassheap {
namespace {

constexpr size_t kRounds = static_cast<size_t>(KeptBy::kGarbage);

// The best that can be said of whatever is reached through this vertex.
KeptBy KeptByThrough(const Vertex& vertex) {
  if (vertex.traits.exception) return KeptBy::kException;
  if (vertex.kind == VertexKind::kNode) return KeptBy::kGraph;
  if (vertex.tier == Tier::kInternals) return KeptBy::kInternal;
  if (vertex.tier == Tier::kLibraries) return KeptBy::kLibrary;
  return KeptBy::kVariable;
}

// Whatever printed the traceback may have left references to its frames, mostly in garbage.
bool IsPartOfException(const Links& links, VertexId vertex) {
  const auto from_exception = [&](const Links::Link& link) {
    return links[link.other].traits.exception;
  };
  return links[vertex].traits.exception ||
         (links[vertex].traits.frame && std::ranges::any_of(links.Into(vertex), from_exception));
}

bool StartsPath(const Links& links, VertexId vertex, KeptBy round, bool again) {
  switch (round) {
    case KeptBy::kVariable:
      return links.Is(vertex, VertexKind::kRoot);
    case KeptBy::kUnseen:
      return links.HasUnseenHolder(vertex) && (again || !IsPartOfException(links, vertex));
    case KeptBy::kUnseenException:
      return links.HasUnseenHolder(vertex) && links[vertex].traits.exception;
    default:
      return false;
  }
}

}  // namespace

// Breadth first, in one round for each value of KeptBy, and within it for each lifetime.
class Paths::Walk {
 public:
  Walk(const Links& links, Paths& paths) : links_(links), paths_(paths) {}

  void Round(KeptBy round, bool again) {
    for (VertexId vertex = 0; vertex < links_.size(); ++vertex) {
      if (!StartsPath(links_, vertex, round, again)) continue;
      const bool root = links_.Is(vertex, VertexKind::kRoot);
      Arrive({vertex}, kNoVertex, {round, root ? links_.AsRoot(vertex).lifetime : Lifetime()});
    }
    for (; !queues_.empty() && queues_.begin()->first.first == round;
         queues_.erase(queues_.begin())) {
      const auto& [turn, queue] = *queues_.begin();
      for (size_t next = 0; next < queue.size(); ++next) Expand(queue[next], turn);
    }
  }

 private:
  using Turn = std::pair<KeptBy, Lifetime>;

  void Expand(VertexId vertex, const Turn& turn) {
    const bool early = turn.first < KeptByThrough(links_[vertex]);
    bool has_node = false;
    for (const Links::Link& link : links_.From(vertex)) {
      if (early && !links_[link.other].traits.exception) continue;
      // A node waits for the graphs' round, or it would hide those below it from a better owner.
      if (turn.first < KeptBy::kGraph && links_.Is(link.other, VertexKind::kNode)) {
        has_node = true;
      } else {
        Arrive(link, vertex, turn);
      }
    }
    if (has_node) queues_[{KeptBy::kGraph, turn.second}].push_back(vertex);
  }

  void Arrive(const Links::Link& link, VertexId parent, const Turn& turn) {
    const VertexId vertex = link.other;
    Place& place = paths_.places_[vertex];
    if (place.kept_by != KeptBy::kGarbage) return;
    if (parent != kNoVertex) place = paths_.places_[parent];
    place.parent = parent;
    place.kept_by = turn.first;
    if (place.endpoint == kNoVertex && links_[vertex].kind > VertexKind::kObject) {
      place.endpoint = vertex;
    }
    place.through_gradient |= link.kind == EdgeKind::kGradient && !place.through_graph;
    place.through_graph |= links_.Is(vertex, VertexKind::kNode);
    paths_.order_.push_back(vertex);
    queues_[{std::max(turn.first, KeptByThrough(links_[vertex])), turn.second}].push_back(vertex);
    // An exception claims its traceback at once, before a library that also keeps that does.
    if (links_[vertex].traits.exception && turn.first < KeptBy::kException) {
      queues_[turn].push_back(vertex);
    }
  }

  const Links& links_;
  Paths& paths_;
  std::map<Turn, std::vector<VertexId>> queues_;
};

Paths::Paths(const Links& links) : places_(links.size()) {
  order_.reserve(links.size());
  Walk walk(links, *this);
  for (size_t index = 0; index < kRounds; ++index) walk.Round(static_cast<KeptBy>(index), false);
  // A frame whose exception is garbage has only its unseen holder.
  if (order_.size() == links.size()) return;
  for (auto index = static_cast<size_t>(KeptBy::kUnseen); index < kRounds; ++index) {
    walk.Round(static_cast<KeptBy>(index), true);
  }
}

std::vector<VertexId> Paths::PathTo(VertexId vertex) const {
  std::vector<VertexId> path;
  for (; vertex != kNoVertex; vertex = parent(vertex)) path.push_back(vertex);
  std::ranges::reverse(path);
  return path;
}

}  // namespace glassheap
