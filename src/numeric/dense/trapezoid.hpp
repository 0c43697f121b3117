// How the host stores fronts, factors and contributions: as columns of a lower trapezoid.
#pragma once

#include "core/types.hpp"

namespace frond::detail::host {

inline constexpr Index line_bytes = 64;

// The scalars in a cache line. Every vector and every tile's width divides it.
template <class T>
inline constexpr Index line = line_bytes / sizeof(T);

// Columns lie one after another. Column j holds the rows from j, rounded down to a multiple of
// `granule`, up to `height`. With a cache line as the granule, kernels move whole aligned vectors,
// and may leave anything above the diagonal. With a granule of 1 nothing is wasted.
struct Layout {
  Index height = 0;
  Index granule = 1;  // a power of two

  static Layout padded(Index rows, Index granule) {
    return {(rows + granule - 1) & -granule, granule};
  }

  [[nodiscard]] Index top(Index j) const { return j & -granule; }
  // The entries in the columns before j.
  [[nodiscard]] Offset start(Index j) const {
    const Offset t = top(j);
    return Offset{j} * height - (t * (t - granule) >> 1) - (j - t) * t;
  }
  [[nodiscard]] Offset entries(Range columns) const {
    return start(columns.end) - start(columns.begin);
  }
};

// The columns of a layout from `first` on.
template <class T>
struct Trapezoid {
  T* data = nullptr;
  Layout layout;
  Index first = 0;

  // Entry (i, j) is column(j)[i].
  [[nodiscard]] T* column(Index j) const {
    return data + (layout.entries({first, j}) - layout.top(j));
  }
  // From column(j) to column(j + 1).
  [[nodiscard]] Index step(Index j) const { return layout.height - layout.top(j + 1); }
};

}  // namespace frond::detail::host
