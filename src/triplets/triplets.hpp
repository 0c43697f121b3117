// The map from entries to their triplets: made for a batch by a sort, and grown batch by batch.
#pragma once

#include "triplets/machine.hpp"

namespace frond::detail::triplets {

template <class Machine>
Groups group_triplets(const Machine& machine, KeySpace space, Indices rows, Indices columns,
                      Index count) {
  Buffer<Key> keys = table<Key>(machine, count, [=] FROND_STEP(Index k) {
    const Offset given_row = rows.given(k);
    const Offset given_column = columns.given(k);
    if (given_row < 0 || given_column < 0) return space.skipped();
    const Offset row = given_row - rows.base;
    const Offset column = given_column - columns.base;
    if (!space.is_row(row) || !space.is_column(column)) return space.skipped() + 1;
    return space.of(Index(row), Index(column));
  });
  return group(machine, std::move(keys), space.skipped());
}

template <class Machine>
Buffer<Index> spread(const Machine& machine, const SourceMap& map, const Index* where,
                     Index count) {
  Buffer<Index> result = machine.template zeros<Index>(count + 1);
  machine.each(map.entry_count(),
               [where, from = map.offsets.data(), sizes = result.data()] FROND_STEP(Index k) {
                 sizes[where[k]] = from[k + 1] - from[k];
               });
  machine.scan(result.data(), count + 1);
  return result;
}

template <class Machine>
SourceMap join(const Machine& machine, const Index* old_offsets, const Buffer<Index>& old_sources,
               const SourceMap& batch, Index shift) {
  const Index* old = old_sources.data();
  const Index* added_offsets = batch.offsets.data();
  const Index* added = batch.sources.data();
  SourceMap map;
  map.offsets = table<Index>(machine, length(batch.offsets),
                             [=] FROND_STEP(Index k) { return old_offsets[k] + added_offsets[k]; });
  map.sources = machine.template array<Index>(machine.read(map.offsets, map.entry_count()));
  machine.each(map.entry_count(), [=, sources = map.sources.data()] FROND_STEP(Index k) {
    Index* to = sources + old_offsets[k] + added_offsets[k];
    for (Index s = old_offsets[k]; s < old_offsets[k + 1]; ++s) *to++ = old[s];
    for (Index s = added_offsets[k]; s < added_offsets[k + 1]; ++s) *to++ = added[s] + shift;
  });
  return map;
}

}  // namespace frond::detail::triplets
