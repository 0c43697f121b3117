// The tree of fronts that a multifrontal factorization walks (Duff and Reid, 1983).
//
// Rows and columns are numbered by position in the elimination order. A front owns a run of
// consecutive positions, and its boundary is the later positions that those touch:
//
//            own  boundary
//   own      [F11   F12]
//   boundary [F21   F22]      F22, once updated, is the contribution to the parent.
//
// A front's planned rows are its own positions followed by its boundary. Pivots delayed by children
// are added at run time, so nothing here changes when a front grows.
#pragma once

#include <span>

#include "core/array.hpp"
#include "core/on_demand.hpp"
#include "core/types.hpp"

namespace frond::detail {

// Fronts are in post-order, with children ordered to keep the contribution stack low (Liu, 1986).
// A front is a root exactly when its boundary is empty.
struct AssemblyTree {
  Array<Index> first = Array<Index>(1, 0);  // front f owns positions [first[f], first[f + 1])
  Array<Index> parent;                      // `none` at a root
  Array<Index> child_offsets = Array<Index>(1, 0);
  Array<Index> child_list;  // ascending for each front
  Array<Offset> boundary_offsets = Array<Offset>(1, 0);
  OnDemand<Array<Index>> boundary_list;  // ascending for each front
  OnDemand<Array<Index>>
      relative_list;  // each boundary row's place among the parent's planned rows

  [[nodiscard]] Index n() const { return first.back(); }
  [[nodiscard]] Index front_count() const { return static_cast<Index>(parent.size()); }
  [[nodiscard]] Index own_count(Index f) const { return first[f + 1] - first[f]; }
  [[nodiscard]] Index boundary_count(Index f) const {
    return static_cast<Index>(boundary_offsets[f + 1] - boundary_offsets[f]);
  }
  [[nodiscard]] std::span<const Index> children(Index f) const {
    return {child_list.data() + child_offsets[f], child_list.data() + child_offsets[f + 1]};
  }
  [[nodiscard]] std::span<const Index> boundary(Index f) const {
    return {boundary_list->data() + boundary_offsets[f], std::size_t(boundary_count(f))};
  }
  [[nodiscard]] std::span<const Index> relative(Index f) const {
    return {relative_list->data() + boundary_offsets[f], std::size_t(boundary_count(f))};
  }
};

}  // namespace frond::detail
