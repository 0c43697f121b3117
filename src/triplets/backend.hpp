// What a back end does for an assembly: the work on indices, which has no scalar type, and the
// sums. Pointers and buffers are in the back end's memory.
#pragma once

#include <frond/detail/patches.hpp>

#include <memory>
#include <span>
#include <vector>

#include "numeric/executor.hpp"
#include "triplets/keys.hpp"

namespace frond::detail::triplets {

// Entry k is the sum, in order, of the values that `sources` [offsets[k], offsets[k + 1]) name.
struct SourceMap {
  Buffer<Index> offsets;
  Buffer<Index> sources;

  [[nodiscard]] Index entry_count() const { return static_cast<Index>(offsets.size()) - 1; }
};

// Items grouped by their keys.
struct Groups {
  Buffer<Key> keys;            // distinct and ascending
  SourceMap map;               // each key's items, ascending
  Index first_refused = none;  // an item with a bad index
};

// The pattern of the result. Its entries are numbered through the diagonal block, then the
// off-diagonal block, and then the foreign entries, which lie in other owners' rows.
struct Blocks {
  Buffer<Index> offsets;  // the diagonal block's, then the off-diagonal block's, each from zero
  Buffer<Index> columns;
  Buffer<Index> foreign_rows;
  Index diagonal_end = 0;
  Index off_diagonal_end = 0;
  std::vector<Offset> foreign_starts;

  [[nodiscard]] Index entry_count() const { return static_cast<Index>(columns.size()); }
};

// The union of the pattern so far and a new batch. `moved` and `placed` are empty if that pattern
// was.
struct Union {
  Blocks blocks;
  Buffer<Index> moved;   // where each entry of the pattern is now
  Buffer<Index> placed;  // where each key of the batch is
};

// Owns the arrays of `Patches` (see <frond/detail/patches.hpp>). It also lists the split entries:
// those that several patches add to, each through a partial sum.
struct PatchPlan {
  Index count = 0;
  int size = 0;
  int corners = 0;
  int last_corners = 0;
  Index entry_count = 0;  // how many distinct entries the elements add to

  Buffer<Index> visit_offsets;
  Buffer<Index> elements;
  Buffer<Place> first_corners;
  Buffer<RowMask> row_masks;
  Buffer<Place> places;
  Buffer<Index> run_offsets;
  Buffer<Place> run_ends;
  Buffer<Index> targets;

  Buffer<Index> split_entries;
  Buffer<Index> partial_offsets;  // where each split entry's partial sums start
  Index partial_count = 0;

  [[nodiscard]] Patches view() const {
    return {count,
            size,
            corners,
            last_corners,
            visit_offsets.data(),
            elements.data(),
            first_corners.data(),
            row_masks.data(),
            places.data(),
            run_offsets.data(),
            run_ends.data(),
            targets.data()};
  }
};

// The plan of a batch of elements. Its entry k is the one with the key `keys[k]`.
struct PlannedElements {
  PatchPlan plan;
  Buffer<Key> keys;
  Index first_refused = none;  // a corner with a bad index; there is then no plan
};

class Indexer {
 public:
  virtual ~Indexer() = default;

  [[nodiscard]] virtual Groups group_triplets(const KeySpace& space, Indices rows, Indices columns,
                                              Index count) const = 0;
  // Plans the patches of elements that have `size` indices each, and `corner_count` in all.
  [[nodiscard]] virtual PlannedElements plan_elements(const KeySpace& space, Indices indices,
                                                      Index corner_count, int size,
                                                      int patch_corners) const = 0;
  [[nodiscard]] virtual Union unite(const KeySpace& space, std::span<const Offset> owner_starts,
                                    const Blocks& pattern, const Buffer<Key>& keys) const = 0;

  // Returns the offsets of `map` in a larger pattern of `count` entries, where its entry k has
  // become entry `where[k]`. The other entries have no sources.
  [[nodiscard]] virtual Buffer<Index> spread(const SourceMap& map, const Index* where,
                                             Index count) const = 0;
  // Merges two maps of one pattern. Each entry gets its sources in `old`, which `offsets` delimits,
  // and then those in `batch`, with `shift` added to each.
  [[nodiscard]] virtual SourceMap join(const Index* offsets, const Buffer<Index>& old,
                                       const SourceMap& batch, Index shift) const = 0;
  // Changes each entry k of the plan to `where[k]`.
  virtual void renumber(PatchPlan& plan, const Index* where) const = 0;
};

// The values of the sources [first, first + count), where `count` is positive. Every other source
// counts as zero.
template <class T>
struct SourceValues {
  const T* data;
  Index first;
  Index count;
};

// The sums of values. On a device these calls only enqueue their work.
template <class T>
class Summer {
 public:
  virtual ~Summer() = default;

  virtual void sum_sources(const SourceMap& map, SourceValues<T> input, Update update,
                           T* values) const = 0;
  // to[where[k]] = from[k].
  virtual void scatter(Index count, const T* from, const Index* where, T* to) const = 0;
  virtual void sum_patches(const Patches& patches, const T* matrices,
                           const Sums<T>& sums) const = 0;
  virtual void sum_partials(const PatchPlan& plan, const Sums<T>& sums) const = 0;
};

template <class T>
struct Backend {
  std::shared_ptr<Executor> executor;
  std::unique_ptr<Indexer> indexer;
  std::unique_ptr<Summer<T>> summer;
};

std::unique_ptr<Indexer> make_host_indexer(std::shared_ptr<Executor> host);

template <class T>
Backend<T> make_host_backend(const Context& context);

}  // namespace frond::detail::triplets
