// Connected components.
#pragma once

#include "symbolic/ordering/separator.hpp"

namespace frond::detail {

class Components {
 public:
  explicit Components(const Subgraph& graph);

  [[nodiscard]] Index count() const { return static_cast<Index>(roots_.size()); }

  // The separator of no vertices that has the heaviest component on its left.
  [[nodiscard]] Separator heaviest(const Subgraph& graph) const;

  struct Lists {
    PooledArray<Index> vertices;  // component after component, each ascending
    PooledArray<Index> offsets;
    PooledArray<Index> place;  // of each vertex within its component
  };
  [[nodiscard]] Lists lists() const;

 private:
  PooledArray<Index> root_;  // of each vertex: the least in its component
  PooledArray<Index> roots_;
};

}  // namespace frond::detail
