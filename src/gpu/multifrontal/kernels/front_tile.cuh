// A tile of a front in the registers of a thread block, and its extend-add from the children.
//
// A tile on the diagonal is treated as any other. What lands above the diagonal has no meaning, and
// nothing uses it.
#pragma once

#include "gpu/multifrontal/kernels/fronts.cuh"
#include "gpu/runtime/loads.cuh"

namespace frond::detail::gpu {

inline constexpr int tile_threads = 128;

// Four warps take a quarter each, with the entries where the tensor cores leave them.
template <class S>
struct FrontTile {
  static constexpr int quarter = tile_size / 2;

  static FROND_INLINE int first_row() { return warp_id() % 2 * quarter; }
  static FROND_INLINE int first_column() { return warp_id() / 2 * quarter; }
  // Where this thread's entry `at[i][j]` lies.
  static FROND_INLINE int row(int i) { return first_row() + lane_id() / 4 + 8 * i; }
  static FROND_INLINE int column(int j) {
    return first_column() + 2 * (lane_id() % 4) + 8 * (j / 2) + j % 2;
  }

  // These take as much of the tile as fits in `rows` by `columns`.
  FROND_INLINE void read(Dense<S> source, Index rows, Index columns) {
    for_each(source, rows, columns, [](S& mine, const S& theirs) { mine = theirs; });
  }
  FROND_INLINE void write(Dense<S> target, Index rows, Index columns) {
    for_each(target, rows, columns, [](const S& mine, S& theirs) { theirs = mine; });
  }

  S at[4][8] = {};

 private:
  template <class Visit>
  FROND_INLINE void for_each(Dense<S> matrix, Index rows, Index columns, Visit visit) {
    S* const corner = &matrix(row(0), column(0));
    const auto stride = static_cast<Index>(matrix.stride);
    rows -= row(0);
    columns -= column(0);
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const int across = 8 * (j / 2) + j % 2;
      S* const entries = corner + across * stride;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (across < columns && 8 * i < rows) visit(at[i][j], entries[8 * i]);
      }
    }
  }
};

// Adds the children's contributions to a tile, one child after another, so that sums repeat bit for
// bit. A warp finds where one child has each of the tile's rows and columns, and every thread then
// loads its own entries. Places are counted among the parent's planned rows.
template <class S>
class ChildGather {
  static constexpr int children_at_once = tile_threads / warp_size;

  struct Map {
    const S* columns[tile_size];  // null where the child has none
    Index rows[tile_size];
    bool overlaps;
  };

 public:
  // Maps the first children, so that this overlaps whatever comes before `add_to`.
  FROND_INLINE ChildGather(const FactorJob& job, const Front& front, int half, Corner corner)
      : job_(job), children_{front.child_begin, front.crowd_begin}, half_(half), corner_(corner) {
    map(children_.begin + warp_id());
  }

  FROND_INLINE void add_to(FrontTile<S>& tile) const {
    for (Index base = children_.begin; base < children_.end; base += children_at_once) {
      if (base > children_.begin) {
        __syncthreads();
        map(base + warp_id());
      }
      __syncthreads();
#pragma unroll 1
      for (int c = 0; c < min(children_at_once, children_.end - base); ++c) {
        if (maps()[c].overlaps) add(maps()[c], tile);
      }
    }
  }

 private:
  static FROND_INLINE Map* maps() {
    __shared__ Map shared[children_at_once];
    return shared;
  }

  // Half of the warp takes the rows, and half the columns.
  FROND_INLINE void map(Index c) const {
    if (c >= children_.end) return;
    constexpr int lanes = warp_size / 2;
    constexpr int share = tile_size / lanes;
    const Front& child = job_.fronts[c];
    const Contribution<S> source(child, half_);
    const Index count = child.boundary;
    const Index* relative = job_.relative + child.boundary_offset;
    const bool of_rows = lane_id() < lanes;
    const Index edge = of_rows ? corner_.row : corner_.column;

    Map& mine = maps()[warp_id()];
    for (int k = lane_id(); k < tile_size; k += warp_size) {
      mine.columns[k] = nullptr;
      mine.rows[k] = none;
    }
    const Index first = count_below_together(relative, count, edge) + lane_id() % lanes;
    Index places[share];
#pragma unroll
    for (int t = 0; t < share; ++t) places[t] = relative[min(first + t * lanes, count - 1)] - edge;
    __syncwarp();
#pragma unroll
    for (int t = 0; t < share; ++t) {
      const Index k = first + t * lanes;
      if (k >= count || places[t] >= tile_size) continue;
      if (of_rows) {
        mine.rows[places[t]] = k;
      } else {
        mine.columns[places[t]] = &source(0, k);
      }
    }
    const unsigned found = __ballot_sync(all_lanes, first < count && places[0] < tile_size);
    if (lane_id() == 0) mine.overlaps = (found & 1) != 0 && (found >> lanes & 1) != 0;
  }

  static FROND_INLINE void add(const Map& map, FrontTile<S>& tile) {
    constexpr int in_flight = 4;  // columns
    Index rows[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[i] = map.rows[tile.row(i)];
#pragma unroll
    for (int j = 0; j < 8; j += in_flight) {
      S values[4][in_flight] = {};
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        const S* column = map.columns[tile.column(j + t)];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (column != nullptr && rows[i] != none) values[i][t] = read_only(column + rows[i]);
        }
      }
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
#pragma unroll
        for (int i = 0; i < 4; ++i) tile.at[i][j + t] += values[i][t];
      }
    }
  }

  const FactorJob& job_;
  Span children_;
  int half_;
  Corner corner_;
};

}  // namespace frond::detail::gpu
