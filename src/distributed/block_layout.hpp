// What one rank knows of a plan of diagonal blocks. Rows and columns are numbered by their position
// in the plan, and step k eliminates row k. Each rank has consecutive steps, with about the same
// number of entries, so a border between two ranks may cut a block:
//
//   rank 0   [ x             ]     whole blocks
//            [ x  x  x  x    ]     a cut block
//   rank 1   [    x  x  x    ]
//            [ x  x  x  x    ]
//            [ x     x     x ]     whole blocks
#pragma once

#include <array>

#include "distributed/ranks.hpp"
#include "symbolic/blocks/block_plan.hpp"

namespace frond::detail::mpi {

// Consecutive steps that are treated alike.
struct Stage {
  enum class Kind {
    whole_blocks,  // without fronts, and all on one rank
    cut_block,     // without fronts
    frontal_block,
  };
  Kind kind;
  Range steps;
};

struct BlockLayout {
  // Collective. The arguments are the first rank's, and `rows` shares out the matrix.
  void deal(Ranks& ranks, const BlockPlan* plan, const Pattern* by_row, const Shares& rows);

  // Calls `body(rank, its steps)` for each rank that has some of these, upwards or downwards.
  template <class Body>
  void for_each_piece(Range range, bool upwards, const Body& body) const {
    for (Range rest = range; rest.size() > 0;) {
      const int rank = steps.owner(upwards ? rest.begin : rest.end - 1);
      const Range piece{std::max(rest.begin, steps.of(rank).begin),
                        std::min(rest.end, steps.of(rank).end)};
      body(rank, piece);
      rest = upwards ? Range{piece.end, rest.end} : Range{rest.begin, piece.begin};
    }
  }
  [[nodiscard]] Index n() const { return steps.total(); }
  [[nodiscard]] Range block_of(Index own_step) const { return blocks[own_step - own.begin]; }

  // Every rank has these.
  Shares steps;
  Array<Stage> stages;
  std::array<Array<Index>, 2> orders;  // the row and the column of A at each position
  ScalarSize planned;

  Range own;
  Array<Range> blocks;  // of each own step
  // The rows of those steps. Of a row of a frontal block, only the couplings are here.
  Pattern pattern;
  Array<Index> entries;    // of the whole matrix
  Array<Index> positions;  // of the columns of A that this rank's vectors have
};

}  // namespace frond::detail::mpi
