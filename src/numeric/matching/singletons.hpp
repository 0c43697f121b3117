// A row or a column with one entry must be matched there, which may leave others with one (Karp and
// Sipser, 1981). That settles the triangular parts of a matrix, where searches would be long.
#pragma once

#include <span>

#include "numeric/matching/path_search.hpp"

namespace frond::detail {

class Singletons {
 public:
  Singletons(const TwoWayPattern& pattern, std::span<const Weight> weights,
             Array<ColumnState>& columns)
      : pattern_(pattern), weights_(weights), columns_(columns) {}

  // Matches them over whatever was matched before, and hides their columns from searches. Returns
  // the rows that are then free.
  Array<Index> set_aside();
  // Gives their columns levels that agree with those of the rest.
  void restore_levels();

 private:
  struct Singleton {
    Level level;  // that its column had
    Index column;
    bool of_row;
  };

  const TwoWayPattern& pattern_;
  std::span<const Weight> weights_;
  Array<ColumnState>& columns_;
  Array<Singleton> found_;
};

}  // namespace frond::detail
