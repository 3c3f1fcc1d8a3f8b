// Graphs that are all that is left of a model. Every graph keeps its parameters, even after its
// backward pass, so one stored loss keeps a deleted model's weights and gradients.
#ifndef GLASSHEAP_HOOKS_HOLDERS_RULES_DELETED_MODELS_H_
#define GLASSHEAP_HOOKS_HOLDERS_RULES_DELETED_MODELS_H_

#include <vector>

#include "hooks/holders/rules/scan_result.h"

namespace glassheap {

// The tensor whose gradient a leaf node accumulates, or kNoVertex.
VertexId TensorOfLeaf(const Links& links, VertexId leaf);

// Their nodes; none if such parameters are only a small part of what is live. A backward pass could
// still get to the `usable` vertices, and the work under way needs the `running` ones.
std::vector<VertexId> FindGraphsOfDeletedModels(const ScanResult& scan, const VertexSet& usable,
                                                const VertexSet& running);

}  // namespace glassheap

#endif  // GLASSHEAP_HOOKS_HOLDERS_RULES_DELETED_MODELS_H_
