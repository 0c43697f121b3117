// A guess at the cost of a mesh's factor, from a small part of it.
#pragma once

#include "symbolic/ordering/reduction.hpp"

namespace frond::detail {

// The flops of Cholesky under dissection, within a factor of ten on most meshes. Zero if the graph
// is small or does not look like a mesh.
double probe_flops(const Graph& graph, const Reduction& reduction);

}  // namespace frond::detail
