// Implements `Indexer` for any back end, in terms of the parallel steps of triplets/machine.hpp.
#pragma once

#include "triplets/blocks.hpp"
#include "triplets/patch_plan.hpp"
#include "triplets/triplets.hpp"

namespace frond::detail::triplets {

template <class Machine>
class IndexerOn final : public Indexer {
 public:
  explicit IndexerOn(Machine machine) : machine_(std::move(machine)) {}

  [[nodiscard]] Groups group_triplets(const KeySpace& space, Indices rows, Indices columns,
                                      Index count) const override {
    return triplets::group_triplets(machine_, space, rows, columns, count);
  }
  [[nodiscard]] PlannedElements plan_elements(const KeySpace& space, Indices indices,
                                              Index corner_count, int size,
                                              int patch_corners) const override {
    return triplets::plan_elements(machine_, space, indices, corner_count, size, patch_corners);
  }
  [[nodiscard]] Union unite(const KeySpace& space, std::span<const Offset> owner_starts,
                            const Blocks& pattern, const Buffer<Key>& keys) const override {
    return triplets::unite(machine_, space, owner_starts, pattern, keys);
  }
  [[nodiscard]] Buffer<Index> spread(const SourceMap& map, const Index* where,
                                     Index count) const override {
    return triplets::spread(machine_, map, where, count);
  }
  [[nodiscard]] SourceMap join(const Index* offsets, const Buffer<Index>& old,
                               const SourceMap& batch, Index shift) const override {
    return triplets::join(machine_, offsets, old, batch, shift);
  }
  void renumber(PatchPlan& plan, const Index* where) const override {
    triplets::renumber(machine_, plan, where);
  }

 private:
  Machine machine_;
};

}  // namespace frond::detail::triplets
