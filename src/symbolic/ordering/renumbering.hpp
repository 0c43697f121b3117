// A numbering under which neighbours lie near each other in memory, whatever the caller's was.
#pragma once

#include "symbolic/graph.hpp"
#include "symbolic/ordering/pooled_array.hpp"

namespace frond::detail {

// In both, `vertices` are those of positive weight, ascending.
bool is_local(const Graph& graph, const PooledArray<Index>& weights,
              const PooledArray<Index>& vertices);

// Reorders `vertices`, unless they are local already.
void arrange_for_locality(const Graph& graph, const PooledArray<Index>& weights,
                          PooledArray<Index>& vertices);

}  // namespace frond::detail
