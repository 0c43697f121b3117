// Takes out of a graph the vertices that nested dissection has no need to look at.
#pragma once

#include "symbolic/graph.hpp"

namespace frond::detail {

struct Reduction {
  Array<Index> first;  // vertices of degree 0 or 1, which cause no fill
  Array<Index> last;   // dense vertices, by rising degree
  // The rest, one for each class of indistinguishable vertices (Ashcraft, SIAM J. Sci. Comput. 16,
  // 1995), ascending.
  Array<Index> kept;
  // These are indexed by vertex.
  Array<Index> leader;   // the kept vertex that stands for it, or `none` if it is first or last
  Array<Index> weights;  // of the class that it stands for; 0 unless it is kept
};

Reduction reduce(const Graph& graph);

// The order of the whole graph that follows from an order of the kept vertices.
Array<Index> expand(const Graph& graph, const Reduction& reduction, const Array<Index>& kept_order);

}  // namespace frond::detail
