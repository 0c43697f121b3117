// The vertices near a separator, among which a better one is sought.
#pragma once

#include "symbolic/ordering/separator.hpp"

namespace frond::detail {

// No edge joins two patches, so each can be changed without regard to the others.
struct Band {
  std::vector<PooledArray<Index>> patches;
  PooledArray<Index> place;  // of each vertex of the graph in its patch, or `none`
  PooledArray<Index> seams;  // the separator's vertices that are in no patch
};

// `seed` decides where the seams run.
Band make_band(const Subgraph& graph, const Separator& separator, std::uint64_t seed);

}  // namespace frond::detail
