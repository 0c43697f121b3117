// The form in which every layer below the API sees a sparse pattern.
#pragma once

#include <span>

#include "core/array.hpp"
#include "core/types.hpp"

namespace frond::detail {

// Square and zero-based, by rows, each sorted and without duplicates.
struct Pattern {
  Array<Index> offsets = Array<Index>(1, 0);
  Array<Index> columns;

  [[nodiscard]] Index n() const { return static_cast<Index>(offsets.size()) - 1; }
  [[nodiscard]] Index nnz() const { return offsets.back(); }
  [[nodiscard]] std::span<const Index> row(Index i) const {
    return {columns.data() + offsets[i], columns.data() + offsets[i + 1]};
  }
  // The entry (i, j), or `none`. The search has no branch to mispredict.
  [[nodiscard]] Index find(Index i, Index j) const {
    Index entry = offsets[i];
    Index count = offsets[i + 1] - entry;
    if (count == 0) return none;
    for (; count > 1; count -= count / 2) entry += columns[entry + count / 2] <= j ? count / 2 : 0;
    return columns[entry] == j ? entry : none;
  }
};

// A pattern by rows and by columns.
struct TwoWayPattern {
  Pattern by_row;
  Pattern transposed;      // left empty if `symmetric`
  Array<Index> row_entry;  // entry k of `by_column()` is entry `row_entry[k]` of `by_row`
  bool symmetric = false;

  [[nodiscard]] Index n() const { return by_row.n(); }
  [[nodiscard]] const Pattern& by_column() const { return symmetric ? by_row : transposed; }
};

TwoWayPattern with_transpose(Pattern by_row);

}  // namespace frond::detail
