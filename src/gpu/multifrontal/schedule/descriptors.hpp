// The records through which the host tells kernels what to do, and the storage rules that both
// sides follow. Everything here is plain data or constexpr, so kernels use it too.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/types.hpp"
#include "gpu/runtime/address.hpp"

namespace frond::detail::gpu {

inline constexpr Index block_width = 32;  // columns that one step of a large front eliminates
inline constexpr Index tile_size = 64;    // rows and columns that one thread block updates
inline constexpr Index strip_rows = 128;  // rows that one thread block takes of a step's panel

// A front's rows are the pivots that its children delayed, its own positions, and its boundary. The
// first two groups are fully summed. Its panels hold those columns of the front, and for LU of its
// transpose, from the diagonal down, so that one set of kernels serves both halves.
//
// In a pivot's column, `lower` holds L and `upper` holds U transposed, each with the reciprocal of
// its diagonal entry on the diagonal: 1 in `lower` except for Cholesky. L is zero inside a 2x2
// pivot. A null pivot's columns are zero, diagonal included. A delayed column holds the Schur
// complement, and the parent reads it straight from the panels, so a contribution never grows.
struct Front {
  Address lower;
  Address upper;  // U^T for LU; L D for LDL, until the contribution is made; `lower` for Cholesky
  Address contribution;
  Address inverse_d;
  Address rows;
  Address columns;         // `rows`, except for LU
  Offset boundary_offset;  // into the tree's boundary and relative lists
  Index parent;
  Index first;
  Index own;
  Index boundary;
  Index child_begin;
  Index crowd_begin;  // the children from here on are its crowd (crowds.hpp)
  Index child_end;
  Index summed;
  Index eliminated;
  Index stride;

  [[nodiscard]] constexpr Index size() const { return summed + boundary; }
  [[nodiscard]] constexpr Index inherited() const { return summed - own; }
  [[nodiscard]] constexpr bool crowded() const { return crowd_begin < child_end; }
  [[nodiscard]] constexpr Index delayed() const { return summed - eliminated; }
  // From column `place` on. That can be false only in a replay, after the child has been mended.
  [[nodiscard]] constexpr bool can_inherit(const Front& child, Index place) const {
    return place + child.delayed() <= inherited();
  }
};

// One half of a contribution: block columns of the lower trapezoid, each a dense matrix.
class ContributionLayout {
 public:
  // From this many rows, blocks are wide enough and aligned well enough for cuBLAS.
  static constexpr Index wide_rows = 768;
  // From this many they are twice as wide, which wastes at most a twelfth above the diagonal.
  static constexpr Index widest_rows = 6144;

  constexpr explicit ContributionLayout(Index rows)
      : rows_(rows),
        padded_(rows >= wide_rows ? round_up(rows, 16) : rows),
        shift_(rows >= widest_rows ? 9
               : rows >= wide_rows ? 8
                                   : 6) {}

  [[nodiscard]] constexpr Index block_columns() const { return 1 << shift_; }
  [[nodiscard]] constexpr Index stride(Index j) const { return padded_ - (j >> shift_ << shift_); }
  // Entry (i, j) is at `column(j) + i`.
  [[nodiscard]] constexpr Offset column(Index j) const {
    const Index start = j >> shift_ << shift_;
    const Offset before = Offset{start} * (2 * padded_ - start + block_columns()) / 2;
    return before + Offset{j - start} * (padded_ - start) - start;
  }
  [[nodiscard]] constexpr Offset size() const {
    return rows_ == 0 ? 0 : column(rows_ - 1) + padded_;
  }

 private:
  Index rows_;
  Index padded_;
  int shift_;
};

// The shared memory of the kernel that factors a small front whole, counted in scalars.
struct SmallLayout {
  // Larger contributions are quicker by tiles, in a launch of their own.
  static constexpr Index max_contribution_rows = 48;

  constexpr SmallLayout(const Front& front, bool lu)
      : contributes(front.boundary <= max_contribution_rows),
        stride(front.size() | 1),
        side_stride(front.boundary | 1),
        side(Offset{stride} * front.summed),
        contribution(side + (lu || contributes ? Offset{side_stride} * front.summed : 0)),
        inverse_d(contribution + (contributes ? side_stride * front.boundary : 0)),
        end(inverse_d + 2 * Offset{front.summed}) {}

  // The numbers of the rows and the columns follow the scalars.
  [[nodiscard]] constexpr Offset bytes(const Front& front, Offset scalar_bytes) const {
    return end * scalar_bytes + 2 * Offset{sizeof(Index)} * front.summed;
  }

  bool contributes;
  Index stride;
  Index side_stride;
  Offset side;
  Offset contribution;
  Offset inverse_d;
  Offset end;
};

// Tiles that cover the lower trapezoid of a block of `rows` by `columns`.
constexpr Index trapezoid_tiles(Index rows, Index columns) {
  const Index across = divide_up(columns, tile_size);
  return across * divide_up(rows, tile_size) - across * (across - 1) / 2;
}

// A launch gives each task a run of thread blocks, from `first_tile` to that of the next task.
template <class Task>
struct TaskList {
  Task* tasks = nullptr;
  Index count = 0;
  Index tiles = 0;
};

// Work on columns [column_begin, column_end) of a front, from the diagonal down.
struct ColumnTask {
  Index first_tile;
  Index front;
  Index column_begin;
  Index column_end;
  Index pivot_begin = 0;  // the pivots that an update applies
  Index pivot_end = 0;
  Index rows_left_out = 0;  // the last rows of the front, if a TRSM will see to them
};

// A column of the contribution of a child in a crowd.
struct CrowdColumn {
  static constexpr int column_bits = 8;
  static constexpr Index most_columns = 1 << column_bits;
  static constexpr Index most_members = 1 << (32 - column_bits);

  static constexpr CrowdColumn of(Index member, Index column) {
    return {std::uint32_t(member) << column_bits | std::uint32_t(column)};
  }
  [[nodiscard]] constexpr Index member() const { return Index(bits >> column_bits); }
  [[nodiscard]] constexpr Index column() const { return Index(bits % most_columns); }

  std::uint32_t bits;
};

// Adds a crowd to its front's planned columns from `column_begin` on.
struct CrowdTask {
  Index first_tile;
  Index front;
  Index column_begin;
  Index first_list;  // that of the front's column 0
};

// Moves a child's delayed columns into its parent, from column `place` on.
struct InheritTask {
  Index first_tile;
  Index front;
  Index child;
  Index place;
};

// What the two kernels of a step pass between them. A copy of the step's columns follows it.
struct alignas(128) StepScratch {
  Index pivots;
  bool permuted;
  std::uint8_t rows[block_width];
  std::uint8_t columns[block_width];
};

// One step: columns [begin, begin + width) are factored with pivots from their diagonal block. A
// recording fills in `pivots` and `violations`, and a replay must accept at least as many pivots.
struct StepTask {
  Index first_tile;
  Index front;
  Index begin;
  Index width;
  Address scratch;
  Index pivots;              // how many the diagonal block gave
  std::uint32_t violations;  // a bit for each of those that failed the threshold test below it
  Index rows_left_out = 0;   // as in a ColumnTask

  [[nodiscard]] constexpr Index accepted() const {
    Index count = violations == 0 ? pivots : 0;
    while (count < pivots && (violations >> count & 1) == 0) ++count;
    return count;
  }
};

// Exchanges row and column `from[k]` with `to[k]`; all are distinct, and none is eliminated.
struct SwapTask {
  Index first_tile;
  Index front;
  Index eliminated;
  Index count;
  Index from[block_width];
  Index to[block_width];
};

// The rest of a root, from column `begin`, factored with a search of all that remains.
struct FinishTask {
  Index first_tile;
  Index front;
  Index begin;
  Address scratch;

  static constexpr Offset scratch_bytes(Offset columns, Offset scalar_bytes) {
    return (columns + 2) * columns * scalar_bytes + 2 * columns * Offset{sizeof(Index)};
  }
};

// What kernels report of a whole factorization.
struct Tally {
  // The first pivot that Cholesky refused: its position in the upper half, and in the lower the
  // bits of its value as a float.
  unsigned long long refusal = ~0ULL;
  Index not_finite = 0;
  Index deviated = 0;  // in a replay, a pivot failed that had passed in the recording
  Index marginal = 0;  // or it passed only by the margin for reuse
  Index perturbed = 0;
  Index negative = 0;
  Index two_by_two = 0;
  Index null = 0;
  double largest_inverse = 0;  // of a pivot
  double largest_pivot = 0;
};

// A front in a solve, or up to `tile_size` of its pivots or of its other rows, from `begin` on.
struct SolveTile {
  Index front;
  Index begin;
  Index pivot_offset;  // how many pivots the earlier fronts have

  // It only fills a warp, and names some front.
  [[nodiscard]] constexpr bool is_padding() const { return begin == none; }
};

}  // namespace frond::detail::gpu
