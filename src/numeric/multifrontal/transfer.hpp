// Moves right-hand sides between the caller's columns and the rows on which substitution works.
#pragma once

#include <frond/dense.hpp>
#include <span>

#include "core/types.hpp"

namespace frond::detail::host {

// Row i of the caller's is row `positions[i]` of y. It is scaled on the way, in either direction.
template <class T>
struct Transfer {
  const Index* positions;
  const Real<T>* scales;
  bool conjugated;
  T* y;
  Index width;

  // With zeros past its last column. `order` is the inverse of `positions`.
  void load(DenseView<const T> b, std::span<const Index> order) const;
  void store(DenseView<T> x) const;
};

}  // namespace frond::detail::host
