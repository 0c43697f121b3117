// Back substitution with one tiny front and one right-hand side, in scalar arithmetic and straight
// on the solution. Vector loads would wait for the scalar stores that gathered their entries.
#pragma once

#include <span>

#include "numeric/dense/trapezoid.hpp"

namespace frond::detail::host {

// On 13 small public matrices, solves took 2% longer with a limit of 16, and 4% with 40.
inline constexpr Index tiny_front_rows = 24;

template <class T>
struct TinySolve {
  Trapezoid<T> u;  // the transpose of the front's rows of U
  Index pivots;
  std::span<const Index> boundary;
  const T* solution;
  T* own;  // the solution at the pivots

  void backward() const {
    Index k = pivots - pivots % 4;
    if (pivots - k == 3) solve<3>(k);
    if (pivots - k == 2) solve<2>(k);
    if (pivots - k == 1) solve<1>(k);
    for (k -= 4; k >= 0; k -= 4) solve<4>(k);
  }

  // `Count` pivots from k on. The rows that were solved last are needed last.
  template <int Count>
  void solve(Index k) const {
    const T* columns[Count];
    T x[Count];
    for (int c = 0; c < Count; ++c) {
      columns[c] = c == 0 ? u.column(k) : columns[c - 1] + u.step(k + c - 1);
      x[c] = own[k + c];
    }
    const auto subtract = [&](Index i, T known) {
      for (int c = 0; c < Count; ++c) x[c] -= columns[c][i] * known;
    };
    for (auto i = static_cast<Index>(boundary.size()) - 1; i >= 0; --i) {
      subtract(pivots + i, solution[boundary[i]]);
    }
    for (Index i = pivots - 1; i >= k + Count; --i) subtract(i, own[i]);
    for (int c = Count - 1; c >= 0; --c) {
      for (int b = Count - 1; b > c; --b) x[c] -= columns[c][k + b] * x[b];
      own[k + c] = x[c];
    }
  }
};

}  // namespace frond::detail::host
