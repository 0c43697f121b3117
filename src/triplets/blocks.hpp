// Turns sorted keys into the blocks of a result and back, and merges a batch's keys into them.
#pragma once

#include "core/message.hpp"
#include "triplets/machine.hpp"

namespace frond::detail::triplets {

inline void check_entry_count(Offset count) {
  if (count > max_count) refuse({"the matrix has ", count, " entries; the limit is ", max_count});
}

// Finds where each owner's rows start among the foreign entries, given their sorted `keys`.
template <class Machine>
std::vector<Offset> find_owners(const Machine& machine, KeySpace space,
                                std::span<const Offset> owner_starts, const Key* keys,
                                Index count) {
  std::vector<Offset> result(owner_starts.size());
  if (count == 0) return result;
  const Buffer<Offset> starts(machine.executor, owner_starts);
  machine.each(length(starts), [=, start = starts.data()] FROND_STEP(Index p) {
    start[p] = rank_of(keys, count, space.on_line(space.foreign_line(Index(start[p]))));
  });
  machine.executor->copy(result.data(), starts.data(), result.size());
  return result;
}

template <class Machine>
Blocks blocks_of(const Machine& machine, KeySpace space, std::span<const Offset> owner_starts,
                 const Buffer<Key>& sorted) {
  const Key* keys = sorted.data();
  const Index count = length(sorted);
  const Index owned = space.owned();
  Blocks blocks;
  blocks.offsets = machine.template zeros<Index>(2 * (Offset{owned} + 1));
  Index end = 0;
  for (const Offset block : {0, 1}) {
    const Index begin = end;
    Index* offsets = blocks.offsets.data() + block * (owned + 1);
    if (begin < count) {
      machine.each(owned + 1, [=] FROND_STEP(Index i) {
        offsets[i] = rank_of(keys + begin, count - begin, space.on_line(block * owned + i));
      });
      end += machine.read(blocks.offsets, block * (owned + 1) + owned);
    }
    (block == 0 ? blocks.diagonal_end : blocks.off_diagonal_end) = end;
  }
  const Index local = blocks.diagonal_end;
  blocks.columns = table<Index>(machine, count, [=] FROND_STEP(Index k) {
    return space.column(keys[k]) - (k < local ? space.first() : 0);
  });
  blocks.foreign_rows = table<Index>(
      machine, count - end, [=] FROND_STEP(Index k) { return space.foreign_row(keys[end + k]); });
  blocks.foreign_starts = find_owners(machine, space, owner_starts, keys + end, count - end);
  return blocks;
}

template <class Machine>
Buffer<Key> keys_of(const Machine& machine, KeySpace space, const Blocks& blocks) {
  const Index owned = space.owned();
  const Index local = blocks.diagonal_end;
  const Index own = blocks.off_diagonal_end;
  const Index* offsets = blocks.offsets.data();
  const Index* columns = blocks.columns.data();
  const Index* foreign_rows = blocks.foreign_rows.data();
  return table<Key>(machine, blocks.entry_count(), [=] FROND_STEP(Index k) {
    if (k >= own) return space.of(foreign_rows[k - own], columns[k]);
    const Index row = k < local ? rank_of(offsets + 1, owned, k + 1)
                                : rank_of(offsets + owned + 2, owned, k - local + 1);
    return space.of(space.first() + row, columns[k] + (k < local ? space.first() : 0));
  });
}

// Returns the union of two sorted sets of keys, and records in `places` where each key went.
template <class Machine>
Buffer<Key> merge_keys(const Machine& machine, const Buffer<Key>& pattern, const Buffer<Key>& batch,
                       Union& places) {
  const Key* old = pattern.data();
  const Key* added = batch.data();
  const Index old_count = length(pattern);
  const Index added_count = length(batch);
  places.placed = table<Index>(
      machine, added_count, [=] FROND_STEP(Index j) { return rank_of(old, old_count, added[j]); });
  Index* placed = places.placed.data();
  const Buffer<Index> fresh_offsets = offsets_of(machine, added_count, [=] FROND_STEP(Index j) {
    return placed[j] == old_count || old[placed[j]] != added[j] ? 1 : 0;
  });
  const Offset count = Offset{old_count} + machine.read(fresh_offsets, added_count);
  check_entry_count(count);

  Buffer<Key> keys = machine.template array<Key>(count);
  Key* merged = keys.data();
  const Index* fresh_before = fresh_offsets.data();
  machine.each(added_count, [=] FROND_STEP(Index j) {
    placed[j] += fresh_before[j];
    merged[placed[j]] = added[j];
  });
  places.moved = table<Index>(machine, old_count, [=] FROND_STEP(Index i) {
    const Index place = i + fresh_before[rank_of(added, added_count, old[i])];
    merged[place] = old[i];
    return place;
  });
  return keys;
}

template <class Machine>
Union unite(const Machine& machine, KeySpace space, std::span<const Offset> owner_starts,
            const Blocks& pattern, const Buffer<Key>& batch) {
  Union result;
  if (pattern.entry_count() == 0) {
    result.blocks = blocks_of(machine, space, owner_starts, batch);
  } else {
    const Buffer<Key> keys = merge_keys(machine, keys_of(machine, space, pattern), batch, result);
    result.blocks = blocks_of(machine, space, owner_starts, keys);
  }
  return result;
}

}  // namespace frond::detail::triplets
