// The pattern of a pair of sparse triangular factors, and the steps that make it.
#pragma once

#include <frond/choices.hpp>

#include "core/pattern.hpp"
#include "core/progress.hpp"

namespace frond::detail {

// B(i, j) = A(row_order[i], column_order[j]) is approximated by (I + L) (D + U). Each triangle has
// fewer than 2^31 entries.
struct IncompletePlan {
  Array<Index> row_order;
  Array<Index> column_order;
  Pattern lower;  // without the diagonal, which is always there
  Pattern upper;
  bool symmetric = false;  // whether each triangle is known to be the other's transpose
  bool natural = false;    // whether both orders are the identity
  Ordering ordering = Ordering::natural;

  [[nodiscard]] Index n() const { return lower.n(); }
  [[nodiscard]] Offset entries() const { return Offset{lower.nnz()} + upper.nnz() + n(); }
};

// The plan without fill.
IncompletePlan split_triangles(const TwoWayPattern& pattern, Array<Index> row_order,
                               Array<Index> column_order);

// Adds the fill of levels up to `level`, and `share` to `progress`. Throws `out_of_memory` if a
// triangle outgrows its limit.
void add_fill(IncompletePlan& plan, int level, Progress& progress, double share);

// Throws `out_of_memory` if a triangle cannot have so many entries.
void check_triangle_entries(Offset count);

// The longest chain among the dependencies of L and of U^T. These lie inside those of the
// elimination tree, so this is the tree's depth, tightened.
Index count_levels(const IncompletePlan& plan);

// The pairs of an entry of L and one in the row of U that it multiplies, kept or dropped.
double count_updates(const IncompletePlan& plan);

// The same factors with row `order[k]` as row k. No row may pass one that it depends on.
IncompletePlan renumbered(const IncompletePlan& plan, const Array<Index>& order);

Pattern transposed(const Pattern& pattern);
bool is_identity(const Array<Index>& order);

}  // namespace frond::detail
