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
  bool of_core = false;        // whether the graph is what core.hpp has left of another
};

// A vertex with more neighbours is dense. Each edge counts from both ends.
double dense_degree(Index n, Index edges);

enum class DenseVertices { last, kept };

Reduction reduce(const Graph& graph, DenseVertices dense_vertices = DenseVertices::last);

// Of the dense vertices' own block, if it is full.
double dense_block_flops(const Graph& graph, const Reduction& reduction);

// Whether the dense vertices are so many that to factor their block takes longer than to order the
// graph. That block need not be full, if each of them is near only a part of the graph.
bool has_costly_dense_block(const Graph& graph, const Reduction& reduction);

// The order of the whole graph that follows from an order of the kept vertices.
Array<Index> expand(const Graph& graph, const Reduction& reduction,
                    const PooledArray<Index>& kept_order);

}  // namespace frond::detail
