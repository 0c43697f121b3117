#include "solver/batch/block_diagonal.hpp"

#include <algorithm>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

// Joins `size(k)` items `item(k, i)` of each block k.
template <class I, class Size, class Item>
Array<I> join(std::size_t blocks, const Size& size, const Item& item) {
  const auto count = static_cast<Index>(blocks);
  const Array<Offset> first = prefix_sums<Offset>(count, size);
  Array<I> joined(first.back());
  const auto grain = static_cast<Index>(Offset{item_grain} * count / (first.back() + item_grain));
  for_each_index(count, grain + 1, [&](Index k) {
    for (Offset i = 0; i < first[k + 1] - first[k]; ++i) joined[first[k] + i] = item(k, i);
  });
  return joined;
}

// Joins one array of each block, with `shift[k]` added to all but `none` in that of block k. The
// shifts may be empty.
template <class Block, class Part>
Array<Index> join_indices(std::span<const Block* const> blocks, const Part& part,
                          std::span<const Index> shift) {
  return join<Index>(
      blocks.size(), [&](Index k) { return std::ssize(part(*blocks[k])); },
      [&](Index k, Offset i) {
        const Index index = part(*blocks[k])[i];
        return shift.empty() || index == none ? index : index + shift[k];
      });
}

// Joins arrays of offsets, each of which ends with its total.
template <class I, class Block, class Part>
Array<I> join_offsets(std::span<const Block* const> blocks, const Part& part) {
  const auto count = static_cast<Index>(blocks.size());
  const Array<I> before = prefix_sums<I>(count, [&](Index k) { return part(*blocks[k]).back(); });
  return join<I>(
      count, [&](Index k) { return std::ssize(part(*blocks[k])) - (k + 1 < count ? 1 : 0); },
      [&](Index k, Offset i) { return before[k] + part(*blocks[k])[i]; });
}

template <class Block, class Size>
Array<Index> firsts(std::span<const Block* const> blocks, const Size& size) {
  return prefix_sums<Index>(static_cast<Index>(blocks.size()),
                            [&](Index k) { return size(*blocks[k]); });
}

#define FROND_PART(member)               \
  [](const auto& block) -> const auto& { \
    return block.member;                 \
  }

}  // namespace

InputPattern block_diagonal_pattern(std::span<const InputPattern* const> blocks) {
  const Array<Index> first_row = firsts(blocks, [](const InputPattern& a) { return a.n(); });
  const Array<Index> first_entry =
      firsts(blocks, [](const InputPattern& a) { return a.padded_nnz(); });
  InputPattern input;
  TwoWayPattern& pattern = input.pattern.edit();
  pattern.by_row.offsets = join_offsets<Index>(blocks, FROND_PART(pattern->by_row.offsets));
  pattern.by_row.columns = join_indices(blocks, FROND_PART(pattern->by_row.columns), first_row);
  pattern.row_entry = join_indices(blocks, FROND_PART(pattern->row_entry), first_entry);
  pattern.symmetric =
      std::ranges::all_of(blocks, [](const InputPattern* a) { return a->symmetric(); });
  if (!pattern.symmetric) {
    pattern.transposed = {
        join_offsets<Index>(blocks, FROND_PART(pattern->by_column().offsets)),
        join_indices(blocks, FROND_PART(pattern->by_column().columns), first_row)};
  }
  input.value_count = input.nnz = first_entry.back();
  const Storage storage = blocks.front()->storage;
  if (std::ranges::all_of(blocks, [&](const InputPattern* a) { return a->storage == storage; }))
    input.storage = storage;
  return input;
}

ValueSources block_diagonal_sources(std::span<const InputPattern* const> blocks,
                                    std::span<const Index> first_value) {
  const auto source_count = [](const InputPattern& a) {
    return a.in_order() ? a.padded_nnz() : a.source_count();
  };
  ValueSources map;
  map.sources = join<Index>(
      blocks.size(), [&](Index k) { return source_count(*blocks[k]); },
      [&](Index k, Offset i) {
        const Index source =
            blocks[k]->in_order() ? static_cast<Index>(i) : (*blocks[k]->sources)[i];
        return source >= 0 ? source + first_value[k] : ~(~source + first_value[k]);
      });
  if (std::ranges::all_of(blocks, [](const InputPattern* a) { return a->source_offsets.empty(); }))
    return map;
  const Array<Index> before = firsts(blocks, source_count);
  map.offsets = join<Index>(
      blocks.size(), [&](Index k) { return blocks[k]->padded_nnz(); },
      [&](Index k, Offset i) {
        const Array<Index>& offsets = blocks[k]->source_offsets;
        return before[k] + (offsets.empty() ? static_cast<Index>(i) : offsets[i]);
      });
  map.offsets.push_back(before.back());
  return map;
}

Plan block_diagonal_plan(std::span<const Plan* const> blocks, std::span<const Index> first_entry) {
  const Array<Index> first_row = firsts(blocks, [](const Plan& plan) { return plan.tree.n(); });
  const Array<Index> first_front =
      firsts(blocks, [](const Plan& plan) { return plan.tree.front_count(); });
  Plan plan;
  plan.row_order = join_indices(blocks, FROND_PART(row_order), first_row);
  plan.column_order = join_indices(blocks, FROND_PART(column_order), first_row);
  AssemblyTree& tree = plan.tree;
  tree.first = join_offsets<Index>(blocks, FROND_PART(tree.first));
  tree.parent = join_indices(blocks, FROND_PART(tree.parent), first_front);
  tree.child_offsets = join_offsets<Index>(blocks, FROND_PART(tree.child_offsets));
  tree.child_list = join_indices(blocks, FROND_PART(tree.child_list), first_front);
  tree.boundary_offsets = join_offsets<Offset>(blocks, FROND_PART(tree.boundary_offsets));
  tree.boundary_list = join_indices(blocks, FROND_PART(tree.boundary_list.operator*()), first_row);
  tree.relative_list = join_indices(blocks, FROND_PART(tree.relative_list.operator*()), {});
  plan.lower = EntryMap{join_offsets<Index>(blocks, FROND_PART(lower->offsets)),
                        join_indices(blocks, FROND_PART(lower->entry), first_entry),
                        join_indices(blocks, FROND_PART(lower->place), {})};
  plan.symmetric = blocks.front()->symmetric;
  if (!plan.symmetric) {
    plan.upper = EntryMap{join_offsets<Index>(blocks, FROND_PART(upper->offsets)),
                          join_indices(blocks, FROND_PART(upper->entry), first_entry),
                          join_indices(blocks, FROND_PART(upper->place), {})};
  }
  plan.ordering = blocks.front()->ordering;
  for (const Plan* block : blocks) {
    plan.factor_nnz += block->factor_nnz;
    plan.factor_flops += block->factor_flops;
  }
  return plan;
}

}  // namespace frond::detail
