// Merges each batch into the result, and keeps the maps by which new values are summed later. A
// batch builds its new arrays beside the old ones and swaps them in last, so a failure changes
// nothing.
#include "triplets/assembly.hpp"

#include <algorithm>

#include "core/message.hpp"

namespace frond::detail::triplets {
namespace {

KeySpace checked_space(const Ownership& ownership) {
  const std::span<const Offset> starts = ownership.starts();
  const int self = ownership.self();
  if (starts.size() < 2) refuse({"an ownership needs a start for each owner, and the order"});
  if (starts.back() < 0 || starts.back() > max_count) {
    refuse({"the order of the matrix is ", starts.back(), ", but must be from 0 to ", max_count});
  }
  if (starts.front() != 0 || !std::is_sorted(starts.begin(), starts.end())) {
    refuse({"the owners' starts must ascend from 0"});
  }
  if (self < 0 || self >= std::ssize(starts) - 1) {
    refuse({"the caller is owner ", self, ", but there are ", starts.size() - 1, " owners"});
  }
  return {Index(starts.back()), Index(starts[self]), Index(starts[self + 1] - starts[self]),
          ownership.allows_foreign_rows()};
}

Offset fetch(Executor& executor, Indices indices, Offset k) {
  std::int32_t narrow = 0;
  std::int64_t wide = 0;
  if (indices.width == 4) {
    executor.copy(&narrow, static_cast<const std::int32_t*>(indices.data) + k, 1);
  } else {
    executor.copy(&wide, static_cast<const std::int64_t*>(indices.data) + k, 1);
  }
  return wide + narrow;
}

// The end of the message that refuses an entry, whose indices count from `base`.
std::string fault(const KeySpace& space, Offset row, Offset column, int base) {
  if (space.is_column(row - base) && space.is_column(column - base)) {
    return "in another owner's row, though the ownership is without foreign rows";
  }
  return message({"outside the range from ", base, " to ", Offset{space.n()} - 1 + base});
}

}  // namespace

template <class T>
Assembly<T>::Assembly(Backend<T> backend, const Ownership& ownership, TripletMap map)
    : backend_(std::move(backend)),
      owner_starts_(ownership.starts().begin(), ownership.starts().end()),
      space_(checked_space(ownership)),
      keeps_map_(map == TripletMap::keep),
      blocks_(backend_.indexer->unite(space_, owner_starts_, {}, {}).blocks) {}

template <class T>
Batch Assembly<T>::add_triplets(Indices rows, Indices columns, Index count, const T* values) {
  const Indexer& indexer = *backend_.indexer;
  if (keeps_map_ && triplet_count_ + count > max_count) {
    refuse({"the map would have ", triplet_count_ + count, " triplets; the limit is ", max_count});
  }
  Groups groups = indexer.group_triplets(space_, rows, columns, count);
  if (const Index k = groups.first_refused; k != none) {
    const Offset row = fetch(*executor(), rows, k);
    const Offset column = fetch(*executor(), columns, k);
    refuse({"triplet ", k + rows.base, " of the batch is at (", row, ", ", column, "), ",
            fault(space_, row, column, rows.base)});
  }
  Union grown = indexer.unite(space_, owner_starts_, blocks_, groups.keys);
  groups.keys = {};
  const Index entry_count = grown.blocks.entry_count();
  const bool merged = blocks_.entry_count() > 0;
  SourceMap map = std::move(groups.map);
  if (merged) map.offsets = indexer.spread(map, grown.placed.data(), entry_count);

  Buffer<T> sums = carry_values(grown);
  if (values != nullptr && count > 0) {
    backend_.summer->sum_sources(map, {values, 0, count}, merged ? Update::add : Update::replace,
                                 sums.data());
  }
  if (keeps_map_ && triplet_count_ > 0) {
    const Buffer<Index> offsets = indexer.spread(map_, grown.moved.data(), entry_count);
    map = indexer.join(offsets.data(), map_.sources, map, Index(triplet_count_));
  }
  const Batch batch = commit(std::move(grown), std::move(sums), {count, triplet_count_});
  if (keeps_map_) map_ = std::move(map);
  triplet_count_ += count;
  return batch;
}

template <class T>
Batch Assembly<T>::add_elements(Indices indices, Index corner_count, int size) {
  const Indexer& indexer = *backend_.indexer;
  PlannedElements planned =
      indexer.plan_elements(space_, indices, corner_count, size, patch_corners(size, sizeof(T)));
  if (const Index k = planned.first_refused; k != none) {
    const Offset index = fetch(*executor(), indices, k);
    refuse({"index ", k % size + indices.base, " of element ", k / size + indices.base, " is ",
            index, ", ", fault(space_, index, index, indices.base)});
  }
  Union grown = indexer.unite(space_, owner_starts_, blocks_, planned.keys);
  planned.keys = {};
  if (blocks_.entry_count() > 0) indexer.renumber(planned.plan, grown.placed.data());
  Buffer<Index> offsets;
  if (keeps_map_ && triplet_count_ > 0) {
    offsets = indexer.spread(map_, grown.moved.data(), grown.blocks.entry_count());
  }

  Buffer<T> values = carry_values(grown);
  Buffer<T> partials(executor(), planned.plan.partial_count);
  const Batch batch =
      commit(std::move(grown), std::move(values),
             {Offset{corner_count} * size, 0, std::move(planned.plan), std::move(partials)});
  map_.offsets = std::move(offsets);
  return batch;
}

template <class T>
Buffer<T> Assembly<T>::carry_values(const Union& grown) const {
  Buffer<T> values(executor(), grown.blocks.entry_count());
  executor()->clear(values.data(), values.size() * sizeof(T));
  backend_.summer->scatter(blocks_.entry_count(), values_.data(), grown.moved.data(),
                           values.data());
  return values;
}

template <class T>
Batch Assembly<T>::commit(Union grown, Buffer<T> values, Record record) {
  batches_.push_back(std::move(record));  // the last step that can fail for want of memory
  if (grown.blocks.entry_count() > blocks_.entry_count()) {
    for (Record& earlier : std::span(batches_).first(batches_.size() - 1)) {
      if (earlier.elements) backend_.indexer->renumber(*earlier.elements, grown.moved.data());
    }
  }
  blocks_ = std::move(grown.blocks);
  values_ = std::move(values);
  executor()->synchronize();
  return Batch{std::ssize(batches_) - 1};
}

template <class T>
auto Assembly<T>::record_of(Batch batch) const -> const Record& {
  const auto number = static_cast<Offset>(batch);
  if (number < 0 || number >= std::ssize(batches_)) {
    refuse({"there is no batch ", number, "; the assembler has ", batches_.size()});
  }
  return batches_[number];
}

template <class T>
Offset Assembly<T>::value_count(std::optional<Batch> batch) const {
  const bool triplets = !batch || !record_of(*batch).elements;
  if (triplets && !keeps_map_) refuse({"new values for triplets need TripletMap::keep"});
  return batch ? record_of(*batch).value_count : triplet_count_;
}

template <class T>
void Assembly<T>::clear_values() {
  executor()->clear(values_.data(), values_.size() * sizeof(T));
}

template <class T>
void Assembly<T>::assemble(std::optional<Batch> batch, const T* values, Update update) {
  if (batch && record_of(*batch).elements) {
    return assemble_elements(*batch, 0, update, [&](const Patches& patches, const Sums<T>& sums) {
      backend_.summer->sum_patches(patches, values, sums);
    });
  }
  const SourceValues<T> input{values, Index(batch ? record_of(*batch).first_triplet : 0),
                              Index(value_count(batch))};
  if (input.count > 0) {
    backend_.summer->sum_sources(map_, input, update, values_.data());
  } else if (update == Update::replace) {
    clear_values();
  }
}

template <class T>
void Assembly<T>::assemble_elements(Batch batch, int size, Update update,
                                    Callback<const Patches&, const Sums<T>&> sum_patches) {
  const Record& record = record_of(batch);
  if (!record.elements) refuse({"batch ", Offset(batch), " has triplets, not elements"});
  const PatchPlan& plan = *record.elements;
  if (size != 0 && size != plan.size) {
    refuse({"the functor is for elements of ", size, " indices, but those of batch ", Offset(batch),
            " have ", plan.size});
  }
  if (update == Update::replace && plan.entry_count < blocks_.entry_count()) clear_values();
  if (plan.count == 0) return;
  const Sums<T> sums{values_.data(), record.partials.data(), update};
  sum_patches(plan.view(), sums);
  backend_.summer->sum_partials(plan, sums);
}

#define FROND_INSTANTIATE(T) template class Assembly<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::triplets
