#include "allocator/findings/usage/module_tree.h"

#include <algorithm>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"

namespace glassheap {
namespace {

const ModuleRecord& NoRecord() {
  static const auto& record = *new ModuleRecord;
  return record;
}

}  // namespace

ModuleTree::ModuleTree(std::span<const ModuleRecord> records)
    : nodes_(records.size() + 1), alike_(nodes_.size()) {
  nodes_[0].record = &NoRecord();
  for (ModuleId id = 1; id < nodes_.size(); ++id) {
    const ModuleRecord& record = records[id - 1];
    nodes_[id].record = &record;
    nodes_[id].root = record.parent == 0 ? id : nodes_[record.parent].root;
    nodes_[record.parent].children.push_back(id);
  }
  for (auto id = static_cast<ModuleId>(records.size()); id > 0; --id) {
    Node& node = nodes_[id];
    node.parameters += node.record->parameters;
    node.trainable += node.record->trainable;
    if (node.record->parent == 0) continue;
    nodes_[node.record->parent].parameters += node.parameters;
    nodes_[node.record->parent].trainable += node.trainable;
  }
  for (std::vector<ModuleId> stack = {0}; !stack.empty();) {
    const ModuleId id = stack.back();
    stack.pop_back();
    nodes_[id].order = static_cast<uint32_t>(order_.size());
    order_.push_back(id);
    stack.insert(stack.end(), nodes_[id].children.rbegin(), nodes_[id].children.rend());
    if (id != 0) Fold(id);
  }
  for (const ModuleId root : nodes_[0].children) {
    if (nodes_[root].children.empty()) continue;
    ++models_;
    FindLayers(root);
  }
}

bool ModuleTree::IsNumbered(ModuleId id) const {
  const std::string& name = RecordOf(id).name;
  return !name.empty() && std::ranges::all_of(name, absl::ascii_isdigit);
}

// Two Linears around a GELU are not repeated layers. Two of one class and nothing else are.
void ModuleTree::Fold(ModuleId parent) {
  const std::vector<ModuleId>& children = nodes_[parent].children;
  absl::flat_hash_map<std::string_view, size_t> counts;
  for (const ModuleId child : children) ++counts[RecordOf(child).type];
  for (const ModuleId child : children) {
    const size_t alike = alike_[child] = counts[RecordOf(child).type];
    const bool block = !nodes_[child].children.empty();
    nodes_[child].folded = IsNumbered(child) && alike >= (block || counts.size() == 1 ? 2 : 3);
  }
}

// Such as a stage of a ResNet. One of many equal layers is none, even if it is mostly experts.
bool ModuleTree::IsGroupOfLayers(ModuleId id) const {
  const Node& node = nodes_[id];
  if (node.record->type == "ModuleList" || node.record->type == "ModuleDict") return true;
  const std::vector<ModuleId>& siblings = nodes_[node.record->parent].children;
  const auto is_twin = [&](ModuleId other) {
    return other != id && nodes_[other].parameters == node.parameters;
  };
  if (node.folded && std::ranges::any_of(siblings, is_twin)) return false;
  uint64_t in_layers = 0;
  const auto count = [&](ModuleId inner) {
    if (nodes_[inner].folded && !nodes_[inner].children.empty())
      in_layers += nodes_[inner].parameters;
  };
  for (const ModuleId child : node.children) {
    count(child);
    if (!nodes_[child].folded) std::ranges::for_each(nodes_[child].children, count);
  }
  return in_layers * 4 > node.parameters * 3;
}

// Such as a Sequential `classifier` beside a Sequential `features`.
bool ModuleTree::IsBesideGroups(ModuleId id) const {
  if (IsNumbered(id) || alike_[id] != 2) return false;
  return std::ranges::any_of(nodes_[RecordOf(id).parent].children, [&](ModuleId other) {
    return RecordOf(other).type == RecordOf(id).type && IsGroupOfLayers(other);
  });
}

// A layer is the outermost module of a class that the model repeats.
void ModuleTree::FindLayers(ModuleId root) {
  const auto below = std::span(order_).subspan(nodes_[root].order + 1);
  const auto members = below.first(
      std::ranges::find_if(below, [&](ModuleId id) { return nodes_[id].root != root; }) -
      below.begin());
  for (const ModuleId id : members) {
    Node& node = nodes_[id];
    node.layer = nodes_[node.record->parent].layer;
    if (node.layer != 0) continue;
    // The parts of a layer may lie in a list of their own, as in ModuleList([attention, mlp]).
    const bool in_listed_layer = nodes_[node.record->parent].folded && IsNumbered(id);
    const size_t least = node.children.empty() && !IsNumbered(id) ? 3 : 2;
    const bool repeated = (alike_[id] >= least && !IsBesideGroups(id)) || in_listed_layer;
    if (repeated && !IsGroupOfLayers(id)) node.layer = id;
  }
}

std::vector<ModuleId> ModuleTree::StackOf(ModuleId layer) const {
  std::vector<ModuleId> stack = nodes_[RecordOf(layer).parent].children;
  std::erase_if(stack, [&](ModuleId id) { return nodes_[id].layer != id; });
  return stack;
}

std::string ModuleTree::Join(ModuleId id, bool fold) const {
  std::vector<std::string_view> names;
  bool numbered = true;
  for (; RecordOf(id).parent != 0; id = RecordOf(id).parent) {
    if (RecordOf(id).name == "_orig_mod") continue;  // torch.compile's wrapper adds no level.
    names.push_back(fold && nodes_[id].folded ? std::string_view("*") : RecordOf(id).name);
    numbered = IsNumbered(id);
  }
  const ModuleRecord& root = RecordOf(id);
  if (numbered || models_ > 1) names.push_back(root.name.empty() ? root.type : root.name);
  return absl::StrJoin(names.rbegin(), names.rend(), ".");
}

}  // namespace glassheap
