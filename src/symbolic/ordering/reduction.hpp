// Takes out of a graph the vertices that nested dissection has no need to look at.
#pragma once

#include "symbolic/graph.hpp"
#include "symbolic/ordering/pooled_array.hpp"

namespace frond::detail {

struct Reduction {
  PooledArray<Index> first;  // vertices of degree 0 or 1, which cause no fill
  PooledArray<Index> last;   // dense vertices, by rising degree
  // The rest, one for each class of indistinguishable vertices (Ashcraft, SIAM J. Sci. Comput. 16,
  // 1995), ascending.
  PooledArray<Index> kept;
  // These are indexed by vertex.
  PooledArray<Index> next;     // in its class, or `none`; empty if every class is a single vertex
  PooledArray<Index> weights;  // of the class that it stands for; 0 unless it is kept
};

Reduction reduce(const Graph& graph);

// The order of the whole graph that follows from an order of the kept vertices.
Array<Index> expand(const Graph& graph, const Reduction& reduction,
                    const PooledArray<Index>& kept_order);

}  // namespace frond::detail
