// A finished reference graph, arranged for walking in either direction.
#ifndef GLASSHEAP_HOOKS_HOLDERS_GRAPH_LINKS_H_
#define GLASSHEAP_HOOKS_HOLDERS_GRAPH_LINKS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "hooks/holders/graph/reference_graph.h"

namespace glassheap {

using VertexSet = std::vector<bool>;

class Links {
 public:
  struct Link {
    VertexId other = kNoVertex;
    EdgeKind kind = EdgeKind::kPlain;
  };

  explicit Links(const ReferenceGraph& graph);

  const ReferenceGraph& graph() const { return graph_; }
  VertexId size() const { return static_cast<VertexId>(graph_.vertices.size()); }
  const Vertex& operator[](VertexId vertex) const { return graph_.vertices[vertex]; }
  bool Is(VertexId vertex, VertexKind kind) const { return (*this)[vertex].kind == kind; }

  // The vertex must be a root, or a node.
  const Root& AsRoot(VertexId root) const { return graph_.roots[(*this)[root].detail]; }
  const NodeNumber& NumberOf(VertexId node) const { return graph_.nodes[(*this)[node].detail]; }

  std::span<const Link> From(VertexId vertex) const { return out_.Of(vertex); }
  std::span<const Link> Into(VertexId vertex) const { return in_.Of(vertex); }

  // C++ code, the interpreter's stack, or an object that the search did not get to.
  bool HasUnseenHolder(VertexId vertex) const {
    return (*this)[vertex].references > Into(vertex).size();
  }

  template <typename Predicate>
  std::vector<VertexId> Select(const Predicate& wanted) const {
    std::vector<VertexId> selected;
    for (VertexId vertex = 0; vertex < size(); ++vertex) {
      if (wanted(vertex)) selected.push_back(vertex);
    }
    return selected;
  }

  // `starts`, and all that they lead to over the links for which follow(vertex, link) holds.
  template <typename Follow>
  VertexSet Below(std::vector<VertexId> starts, const Follow& follow) const {
    return Reach(out_, std::move(starts), follow);
  }

  // The same against the links' direction.
  template <typename Follow>
  VertexSet Above(std::vector<VertexId> starts, const Follow& follow) const {
    return Reach(in_, std::move(starts), follow);
  }

 private:
  struct Adjacency {
    Adjacency(const ReferenceGraph& graph, VertexId Reference::*key, VertexId Reference::*other);
    std::span<const Link> Of(VertexId vertex) const {
      return {links.data() + starts[vertex], links.data() + starts[vertex + 1]};
    }

    std::vector<uint32_t> starts;
    std::vector<Link> links;
  };

  template <typename Follow>
  VertexSet Reach(const Adjacency& adjacency, std::vector<VertexId> stack,
                  const Follow& follow) const {
    VertexSet reached(size());
    for (const VertexId vertex : stack) reached[vertex] = true;
    while (!stack.empty()) {
      const VertexId vertex = stack.back();
      stack.pop_back();
      for (const Link& link : adjacency.Of(vertex)) {
        if (reached[link.other] || !follow(vertex, link)) continue;
        reached[link.other] = true;
        stack.push_back(link.other);
      }
    }
    return reached;
  }

  const ReferenceGraph& graph_;
  Adjacency out_;
  Adjacency in_;
};

inline constexpr auto kAnyLink = [](VertexId, const Links::Link&) { return true; };
inline constexpr auto kNextLink = [](VertexId, const Links::Link& link) {
  return link.kind == EdgeKind::kNext;
};

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_HOLDERS_GRAPH_LINKS_H_
