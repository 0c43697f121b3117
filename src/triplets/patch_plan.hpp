// Plans the patches from the elements' indices. <frond/detail/patches.hpp> defines corners,
// patches, visits and runs. The entries of the element matrices far outnumber those of the result,
// so they are sorted a few patches at a time.
#pragma once

#include "triplets/blocks.hpp"
#include "triplets/clusters.hpp"

namespace frond::detail::triplets {

// The corners that are not skipped, patch after patch, and ascending within each.
struct Corners {
  Buffer<Index> ids;    // element * size + row of the element
  Buffer<Place> lines;  // by id: a number for the corner's row, unique within its patch
  Index count = 0;
};

// Orders the corners by matrix row, with the rows in clustered order, and cuts that sequence into
// patches of `patch_corners`.
template <class Machine>
Corners cut_patches(const Machine& machine, SourceMap by_row, int size, int patch_corners) {
  const Index all = length(by_row.sources);
  const Index row_count = by_row.entry_count();
  const Index* offsets = by_row.offsets.data();
  const Index* listed = by_row.sources.data();
  const Index count = machine.read(by_row.offsets, row_count);

  Buffer<Index> corner_rows = machine.template array<Index>(all);
  Index* rows = corner_rows.data();
  machine.each(all, [=] FROND_STEP(Index k) {
    rows[listed[k]] = k < count ? rank_of(offsets + 1, row_count, k + 1) : none;
  });
  const Mesh mesh{row_count, all / size, size, rows, offsets, listed};
  const Buffer<Index> row_order =
      cluster_rows(machine, mesh, Index(Offset{patch_corners} * row_count / count));

  const Index* order = row_order.data();
  const Buffer<Index> ordered_starts = offsets_of(machine, row_count, [=] FROND_STEP(Index k) {
    return offsets[order[k] + 1] - offsets[order[k]];
  });
  const Buffer<Index> row_starts = machine.template array<Index>(row_count);
  Index* starts = row_starts.data();
  machine.each(row_count, [=, from = ordered_starts.data()] FROND_STEP(Index k) {
    starts[order[k]] = from[k];
  });

  Corners corners{{}, machine.template array<Place>(all), count};
  Buffer<Key> patches = machine.template array<Key>(all);
  const Key past_the_last = divide_up<Offset>(count, patch_corners);
  machine.each(all,
               [=, patch_of = patches.data(), lines = corners.lines.data()] FROND_STEP(Index k) {
                 const Index corner = listed[k];
                 patch_of[corner] = past_the_last;
                 if (k >= count) return;
                 const Index start = starts[rows[corner]];
                 const Index patch = (start + (k - offsets[rows[corner]])) / patch_corners;
                 patch_of[corner] = patch;
                 lines[corner] = Place(std::max(0, start - patch * patch_corners));
               });
  by_row = {};
  corner_rows = {};
  corners.ids = identity(machine, all);
  machine.sort(patches, corners.ids, std::bit_width(past_the_last));
  return corners;
}

template <class Machine>
void list_visits(const Machine& machine, const Corners& corners, PatchPlan& plan) {
  const Index* ids = corners.ids.data();
  const Index count = corners.count;
  const int size = plan.size;
  const int patch_corners = plan.corners;
  const Buffer<Index> visit_heads = machine.select(count + 1, [=] FROND_STEP(Index c) {
    return c == count || c % patch_corners == 0 || ids[c] / size != ids[c - 1] / size;
  });
  const Index* heads = visit_heads.data();
  const Index visits = length(visit_heads) - 1;
  plan.visit_offsets = table<Index>(machine, plan.count + 1, [=] FROND_STEP(Index patch) {
    return rank_of(heads, visits, Index(std::min<Offset>(count, Offset{patch} * patch_corners)));
  });
  plan.elements =
      table<Index>(machine, visits, [=] FROND_STEP(Index v) { return ids[heads[v]] / size; });
  plan.first_corners = table<Place>(
      machine, visits, [=] FROND_STEP(Index v) { return Place(heads[v] % patch_corners); });
  plan.row_masks = machine.template zeros<RowMask>(Offset{visits} * mask_words(size));
  machine.each(visits, [=, masks = plan.row_masks.data()] FROND_STEP(Index v) {
    for (Index c = heads[v]; c < heads[v + 1]; ++c) {
      const int i = ids[c] % size;
      masks[Offset{v} * mask_words(size) + i / mask_bits] |= 1U << i % mask_bits;
    }
  });
}

// The runs of some consecutive patches.
struct Runs {
  Buffer<Key> keys;
  Buffer<Place> ends;
};

// Sorts the contributions of the patches [first, end) into runs, one for each entry that a patch
// adds to. Fills those patches' `places` and `run_offsets` in the plan. Their runs are numbered
// from `runs_before`.
template <class Machine>
Runs find_runs(const Machine& machine, KeySpace space, Indices indices, const Corners& corners,
               Index first, Index end, Offset runs_before, PatchPlan& plan) {
  const int size = plan.size;
  const int patch_corners = plan.corners;
  const int stage_size = patch_corners * size;
  const Offset first_corner = Offset{first} * patch_corners;
  const Index count =
      size * (std::min<Offset>(corners.count, Offset{end} * patch_corners) - first_corner);
  const Index* ids = corners.ids.data() + first_corner;
  const Place* lines = corners.lines.data();

  // Diagonal entries have the longest runs, so they go last in a patch, into warps of their own.
  // Skipped columns count as column n.
  Buffer<Key> keys = table<Key>(machine, count, [=] FROND_STEP(Index k) {
    const Index corner = ids[k / size];
    const Offset column = indices.given(corner - corner % size + k % size);
    const int half = 2 * (k / stage_size) + (column == indices.given(corner) ? 1 : 0);
    return space.on_line(Offset{half} * patch_corners + lines[corner],
                         column < 0 ? space.n() : Index(column - indices.base));
  });
  const Groups groups =
      group(machine, std::move(keys), space.on_line(2 * Offset{end - first} * patch_corners));

  const Index* sorted = groups.map.sources.data();
  const Index* heads = groups.map.offsets.data();
  const Key* run_keys = groups.keys.data();
  const Index run_count = length(groups.keys);
  machine.each(count, [=, places = plan.places.data() + first_corner * size] FROND_STEP(Index k) {
    places[sorted[k]] = Place(k % stage_size);
  });
  machine.each(end - first + 1, [=, offsets = plan.run_offsets.data() + first] FROND_STEP(Index p) {
    offsets[p] = Index(runs_before + rank_of(heads, run_count, p * stage_size));
  });
  Runs runs;
  runs.ends = table<Place>(machine, run_count, [=] FROND_STEP(Index r) {
    return Place((heads[r + 1] - 1) % stage_size + 1);
  });
  runs.keys = table<Key>(machine, run_count, [=] FROND_STEP(Index r) {
    const Index column = space.column(run_keys[r]);
    if (column == space.n()) return space.skipped();
    return space.of(Index(indices.given(ids[sorted[heads[r]] / size]) - indices.base), column);
  });
  return runs;
}

// Finds the runs of all patches, and returns the key of each run's entry. `aim_runs` sets their
// targets later.
template <class Machine>
Buffer<Key> list_runs(const Machine& machine, KeySpace space, Indices indices, Corners corners,
                      PatchPlan& plan) {
  // Sorting takes 24 bytes for each contribution, and `places` 2. So sorting a twelfth at a time
  // needs about as much memory as `places` does.
  constexpr Index shares = 12;
  constexpr Index most_patches = 1 << 14;  // their contributions can be counted in an Index
  const Index step = std::min(divide_up(plan.count, shares), most_patches);

  plan.places = machine.template zeros<Place>((Offset{corners.count} + 1) * plan.size);
  plan.run_offsets = machine.template array<Index>(plan.count + 1);
  std::vector<Runs> parts;
  Offset count = 0;
  for (Index first = 0; first < plan.count; first += step) {
    const Index end = std::min(plan.count, first + step);
    parts.push_back(find_runs(machine, space, indices, corners, first, end, count, plan));
    count += length(parts.back().keys);
    check_entry_count(count);
  }
  corners = {};

  Buffer<Key> keys = machine.template array<Key>(count);
  plan.run_ends = machine.template array<Place>(count);
  count = 0;
  for (const Runs& part : parts) {
    machine.executor->copy(keys.data() + count, part.keys.data(), part.keys.size());
    machine.executor->copy(plan.run_ends.data() + count, part.ends.data(), part.ends.size());
    count += length(part.keys);
  }
  return keys;
}

// Sets each run's target: its entry if no other run adds to that, and otherwise a partial sum.
template <class Machine>
void aim_runs(const Machine& machine, const SourceMap& by_entry, PatchPlan& plan) {
  const Index* offsets = by_entry.offsets.data();
  const Index* runs = by_entry.sources.data();
  plan.entry_count = by_entry.entry_count();
  plan.targets =
      table<Index>(machine, length(by_entry.sources), [] FROND_STEP(Index) { return no_target; });
  Index* targets = plan.targets.data();
  machine.each(plan.entry_count, [=] FROND_STEP(Index k) { targets[runs[offsets[k]]] = k; });

  plan.split_entries = machine.select(
      plan.entry_count, [=] FROND_STEP(Index k) { return offsets[k + 1] - offsets[k] > 1; });
  const Index* split = plan.split_entries.data();
  const Index split_count = length(plan.split_entries);
  plan.partial_offsets = offsets_of(machine, split_count, [=] FROND_STEP(Index s) {
    return offsets[split[s] + 1] - offsets[split[s]];
  });
  plan.partial_count = machine.read(plan.partial_offsets, split_count);
  machine.each(split_count, [=, partials = plan.partial_offsets.data()] FROND_STEP(Index s) {
    const Index* run = runs + offsets[split[s]];
    for (Index p = partials[s]; p < partials[s + 1]; ++p) targets[*run++] = flip_partial(p);
  });
}

template <class Machine>
PlannedElements plan_elements(const Machine& machine, KeySpace space, Indices indices,
                              Index corner_count, int size, int patch_corners) {
  Buffer<Key> rows = table<Key>(machine, corner_count, [=] FROND_STEP(Index corner) {
    const Offset given = indices.given(corner);
    if (given < 0) return Key(space.n());
    return space.is_row(given - indices.base) ? Key(given - indices.base) : Key(space.n()) + 1;
  });
  Groups by_row = group(machine, std::move(rows), space.n());
  PlannedElements result;
  result.first_refused = by_row.first_refused;
  PatchPlan& plan = result.plan;
  plan.size = size;
  plan.corners = patch_corners;
  if (by_row.first_refused != none || length(by_row.keys) == 0) return result;

  Corners corners = cut_patches(machine, std::move(by_row.map), size, plan.corners);
  plan.count = Index(divide_up<Offset>(corners.count, plan.corners));
  plan.last_corners = corners.count - (plan.count - 1) * plan.corners;
  list_visits(machine, corners, plan);
  Buffer<Key> run_keys = list_runs(machine, space, indices, std::move(corners), plan);
  Groups by_entry = group(machine, std::move(run_keys), space.skipped());
  aim_runs(machine, by_entry.map, plan);
  result.keys = std::move(by_entry.keys);
  return result;
}

template <class Machine>
void renumber(const Machine& machine, PatchPlan& plan, const Index* where) {
  for (const Buffer<Index>* list : {&plan.targets, &plan.split_entries}) {
    machine.each(length(*list), [where, entries = list->data()] FROND_STEP(Index k) {
      if (entries[k] >= 0) entries[k] = where[entries[k]];
    });
  }
}

}  // namespace frond::detail::triplets
