#include "numeric/multifrontal/transfer.hpp"

#include <algorithm>
#include <array>

#include "core/scan.hpp"
#include "core/shares.hpp"
#include "numeric/dense/trapezoid.hpp"

namespace frond::detail::host {
namespace {

// Rows that are transposed together, and how many tiles ahead of its use a column is fetched.
constexpr Index tile = 8;
constexpr Index tiles_ahead = 4;

// Calls `move(entry of the view, entry of y, scale)` for each entry of the view.
template <class T, class U, class Move>
void transpose(Transfer<T> transfer, DenseView<U> view, Range rows, Move move) {
  const auto row = [&](Index i) {
    return transfer.y + Offset{transfer.positions[i]} * transfer.width;
  };
  if (transfer.width == 1) {
    U* column = view.column(0);
#pragma GCC unroll 4
    for (Index i = rows.begin; i < rows.end; ++i) {
      move(column[i], transfer.y[transfer.positions[i]], transfer.scales[i]);
    }
    return;
  }
  Index top = rows.begin;
  for (; top + tile <= rows.end; top += tile) {
    std::array<T*, tile> targets;
    std::array<Real<T>, tile> scales;
    for (Index i = 0; i < tile; ++i) {
      targets[i] = row(top + i);
      scales[i] = transfer.scales[top + i];
      const T* later = row(std::min(top + 2 * tile + i, rows.end - 1));
      for (Index j = 0; j < transfer.width; j += line<T>) __builtin_prefetch(later + j);
    }
    for (Index j = 0; j < view.columns(); ++j) {
      U* column = view.column(j) + top;
      __builtin_prefetch(column + tiles_ahead * tile);
      for (Index i = 0; i < tile; ++i) move(column[i], targets[i][j], scales[i]);
    }
  }
  for (Index j = 0; j < view.columns(); ++j) {
    U* column = view.column(j);
    for (Index i = top; i < rows.end; ++i) move(column[i], row(i)[j], transfer.scales[i]);
  }
}

template <class Body>
void for_each_part(Offset n, Index width, const Body& body) {
  parallel_shares(static_cast<Index>(n), width == 1 ? 2 * row_grain : row_grain,
                  [&](Index begin, Index end) {
                    body(Range{begin, end});
                  });
}

}  // namespace

template <class T>
void Transfer<T>::load(DenseView<const T> b, std::span<const Index> order) const {
  // Threads that scattered single entries would fight over cache lines.
  if (width == 1 && thread_count() > 1) {
    return for_each_part(b.rows(), width, [&, from = b.column(0)](Range rows) {
      for (Index k = rows.begin; k < rows.end; ++k) {
        const Index i = order[k];
        y[k] = (conjugated ? conjugate(from[i]) : from[i]) * scales[i];
      }
    });
  }
  for_each_part(b.rows(), width, [&](Range rows) {
    transpose(*this, b, rows, [flip = conjugated](T from, T& to, Real<T> scale) {
      to = (flip ? conjugate(from) : from) * scale;
    });
    for (Index i = rows.begin; b.columns() < width && i < rows.end; ++i) {
      T* row = y + Offset{positions[i]} * width;
      std::fill(row + b.columns(), row + width, T{});
    }
  });
}

template <class T>
void Transfer<T>::store(DenseView<T> x) const {
  for_each_part(x.rows(), width, [&](Range rows) {
    transpose(*this, x, rows, [flip = conjugated](T& to, T from, Real<T> scale) {
      to = (flip ? conjugate(from) : from) * scale;
    });
  });
}

#define FROND_INSTANTIATE(T) template struct Transfer<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
