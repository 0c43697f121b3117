// From a pattern to the plan of its incomplete factors.
#pragma once

#include <functional>
#include <span>

#include "symbolic/incomplete/plan.hpp"
#include "symbolic/ordering/ordering.hpp"

namespace frond::detail {

// The triangles that the factors have.
enum class Sides { both, lower, upper };

struct IncompleteRequest {
  int level = 0;
  bool symmetric = false;  // whether the values are, or may be
  OrderingRequest ordering;
  TriangularMethod method = TriangularMethod::automatic;
  std::span<const Index> given_order;    // of the columns; it overrides `ordering`
  std::span<const Index> row_of_column;  // a matching, or empty
  Sides sides = Sides::both;             // only level 0 may lack one
};

inline constexpr double ordering_share = 0.3;  // of the progress

// The ordering that is asked for, or else the default for a pattern of this size. `hub_fill(least)`
// sums the products of the lengths of row i and column i, wherever either is over `least`.
// `pattern()` is asked for only above level 1, and where there are such hubs.
Ordering ordering_for(const IncompleteRequest& request, Index n, Index nnz,
                      const std::function<double(double)>& hub_fill,
                      const std::function<const TwoWayPattern&()>& pattern);

struct IncompleteOrders {
  Array<Index> rows;
  Array<Index> columns;
  Ordering method = Ordering::natural;
};

IncompleteOrders order_incomplete(const TwoWayPattern& pattern, const IncompleteRequest& request,
                                  Progress& progress);

IncompletePlan plan_incomplete(const TwoWayPattern& pattern, const IncompleteRequest& request,
                               Progress& progress);

}  // namespace frond::detail
