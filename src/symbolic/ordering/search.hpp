// The search for the separator of one piece of a dissection.
#pragma once

#include "symbolic/ordering/effort.hpp"
#include "symbolic/ordering/hierarchy.hpp"
#include "symbolic/ordering/landmarks.hpp"

namespace frond::detail {

// What the searches know of a graph. It is made once for each component, and handed down.
struct Survey {
  bool made = false;
  Hierarchy hierarchy;               // empty while levels do better
  PooledArray<Distances> distances;  // empty once levels have done worse
  // If levels won the last contest, the factor by which moves then improved the level; else 0.
  double lead = 0;
  // The weights of the last two separators above, the older first; 0 where there is none.
  std::array<Index, 2> above{};
};

// Unless the survey is made, the graph must be connected. A side is empty if no separator was
// found.
Separator find_separator(const Subgraph& graph, Survey& survey, const SearchEffort& effort,
                         std::uint64_t seed);

// The survey of `part`, which is the graph among the vertices `kept` of the one surveyed.
Survey restrict_to(const Survey& whole, const Subgraph& part, const PooledArray<Index>& kept);

}  // namespace frond::detail
