// Builds a CSR matrix from a function that lists each row's entries.
#pragma once

#include <frond/sparse.hpp>

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "core/array.hpp"
#include "core/tasks.hpp"

namespace frond::detail::io {

// The items 0 .. count - 1, grouped by a key below `keys` and ascending within each group.
class Groups {
 public:
  template <class Key>
  Groups(Index keys, Index count, const Key& key) : offsets_(Offset{keys} + 2, 0), items_(count) {
    for (Index item = 0; item < count; ++item) ++offsets_[Offset{key(item)} + 2];
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    for (Index item = 0; item < count; ++item) items_[offsets_[key(item) + 1]++] = item;
  }

  // Where a key's group starts among `items()`.
  [[nodiscard]] Index start(Index key) const { return offsets_[key]; }
  [[nodiscard]] std::span<const Index> items() const { return items_; }
  std::span<const Index> operator[](Index key) const {
    return items().subspan(start(key), start(key + 1) - start(key));
  }

 private:
  Array<Index> offsets_;
  Array<Index> items_;
};

enum class Zeros { keep, drop };

// One row's entries, in any order. Repeats are summed in the order given.
template <class T>
class Row {
 public:
  struct Entry {
    Index column;
    Index order;
    T value;
  };

  void add(Index column, T value) {
    entries_.push_back({column, static_cast<Index>(entries_.size()), value});
  }

  // Appends the sorted and summed row, and starts the next.
  void move_to(std::vector<Index>& columns, std::vector<T>& values, Zeros zeros) {
    const auto before = [](const Entry& a, const Entry& b) {
      return a.column != b.column ? a.column < b.column : a.order < b.order;
    };
    if (!std::is_sorted(entries_.begin(), entries_.end(), before)) {
      std::sort(entries_.begin(), entries_.end(), before);
    }
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const Index column = entry->column;
      T sum = entry->value;
      while (++entry != entries_.end() && entry->column == column) sum += entry->value;
      if (zeros == Zeros::drop && sum == T{}) continue;
      columns.push_back(column);
      values.push_back(sum);
    }
    entries_.clear();
  }

 private:
  std::vector<Entry> entries_;
};

// Calls `fill(i, row)` once for each row, in parallel. The entries must number below 2^31.
template <class T, class Fill>
Matrix<T> build_rows(Index n, Zeros zeros, const Fill& fill) {
  constexpr Index grain = 2048;  // enough rows to hide a chunk's allocations
  struct Chunk {
    std::vector<Index> columns;
    std::vector<T> values;
  };
  std::vector<Chunk> chunks(divide_up<Offset>(n, grain));
  std::vector<Index> offsets(Offset{n} + 1);
  parallel_for(n, grain, [&](Index begin, Index end) {
    Chunk chunk;
    Row<T> row;
    for (Index i = begin; i < end; ++i) {
      const std::size_t before = chunk.columns.size();
      fill(i, row);
      row.move_to(chunk.columns, chunk.values, zeros);
      offsets[i + 1] = chunk.columns.size() - before;
    }
    chunks[begin / grain] = std::move(chunk);
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

  Chunk all;
  all.columns.reserve(offsets.back());
  all.values.reserve(offsets.back());
  for (Chunk& chunk : chunks) {
    all.columns.insert(all.columns.end(), chunk.columns.begin(), chunk.columns.end());
    all.values.insert(all.values.end(), chunk.values.begin(), chunk.values.end());
    chunk = {};
  }
  return {std::move(offsets), std::move(all.columns), std::move(all.values)};
}

}  // namespace frond::detail::io
