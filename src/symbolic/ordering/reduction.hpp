// Takes out of a graph the vertices that nested dissection has no need to look at.
#pragma once

#include "symbolic/graph.hpp"
#include "symbolic/ordering/buffer.hpp"

namespace frond::detail {

struct Reduction {
  Buffer<Index> first;  // vertices of degree 0 or 1, which cause no fill
  Buffer<Index> last;   // dense vertices, by rising degree
  // The rest, one for each class of indistinguishable vertices (Ashcraft, SIAM J. Sci. Comput. 16,
  // 1995), ascending.
  Buffer<Index> kept;
  // These are indexed by vertex.
  Buffer<Index> next;     // in its class, or `none`; empty if every class is a single vertex
  Buffer<Index> weights;  // of the class that it stands for; 0 unless it is kept
};

Reduction reduce(const Graph& graph);

// The order of the whole graph that follows from an order of the kept vertices.
Array<Index> expand(const Graph& graph, const Reduction& reduction,
                    const Buffer<Index>& kept_order);

}  // namespace frond::detail
