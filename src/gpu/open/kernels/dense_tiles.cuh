// A thread block does one tile of a task in schedule/dense_tasks.hpp. Each function needs a barrier
// before it, unless it is the kernel's first, and the shared memory of `TileProduct`.
#pragma once

#include "gpu/multifrontal/kernels/tile_product.cuh"
#include "gpu/open/kernels/kernels.hpp"

namespace frond::detail::gpu {

template <class S>
FROND_INLINE S& entry_of(const Operand& operand, Index i, Index j) {
  return *pointer<S>(operand.from(i, j).data);
}

template <class S>
FROND_INLINE bool has_contiguous_columns(const Operand& operand) {
  return operand.down == Offset{sizeof(S)} || operand.down == -Offset{sizeof(S)};
}

// Where a tile starts in a matrix of `rows`, with the tiles counted down each column.
FROND_INLINE Corner square_corner(Index tile, Index rows) {
  return {tile % tiles_in(rows) * tile_size, tile / tiles_in(rows) * tile_size};
}

// Calls `put(i, j, get(i, j))` for this thread's entries of a tile that has so many rows and
// columns left. Several loads are in flight before the first store, which the compiler dare not
// arrange.
template <class Get, class Put>
FROND_INLINE void copy_tile(Index rows, Index columns, Get get, Put put) {
  constexpr int in_flight = 8;
  constexpr int step = tile_threads / tile_size;
  const Index i = thread_id() % tile_size;
  const Index end = i < rows ? min(columns, +tile_size) : 0;
#pragma unroll 1
  for (Index j = thread_id() / tile_size; j < end; j += in_flight * step) {
    decltype(get(0, 0)) values[in_flight];
#pragma unroll
    for (int t = 0; t < in_flight; ++t) {
      if (j + t * step < end) values[t] = get(i, j + t * step);
    }
#pragma unroll
    for (int t = 0; t < in_flight; ++t) {
      if (j + t * step < end) put(i, j + t * step, values[t]);
    }
  }
}

// Streams one operand into the stages of `TileProduct`. Neighbouring threads read neighbouring
// entries, whichever way those run.
template <class S>
class OperandStream {
  using Product = TileProduct<S>;

 public:
  FROND_INLINE OperandStream(const Operand& operand, Index rows, Index depth) {
    const bool down = has_contiguous_columns<S>(operand);
    const int i = down ? thread_id() % tile_size : thread_id() / Product::depth;
    const int k = down ? thread_id() / tile_size : thread_id() % Product::depth;
    row_step_ = down ? 0 : tile_threads / Product::depth;
    column_step_ = down ? tile_threads / tile_size : 0;
    source_ = operand.from(i, k).data;
    source_step_ = row_step_ * operand.down + column_step_ * operand.across;
    stage_step_ = Product::depth * operand.across;
    place_ = k * Product::stride + i;
    rows_ = rows - i;
    depth_ = depth - k;
  }

  // Past the last row, the stage keeps what it had.
  FROND_INLINE void fetch(S* stage) {
#pragma unroll
    for (int t = 0; t < tile_size * Product::depth / tile_threads; ++t) {
      S* const target = stage + place_ + t * (column_step_ * Product::stride + row_step_);
      if (t * column_step_ >= depth_) {
        *target = S(0);
      } else if (t * row_step_ < rows_) {
        __pipeline_memcpy_async(target, pointer<const S>(source_ + t * source_step_), sizeof(S));
      }
    }
    source_ += stage_step_;
    depth_ -= Product::depth;
  }

 private:
  Address source_;
  Offset source_step_;
  Offset stage_step_;
  int place_;
  int row_step_;
  int column_step_;
  Index rows_;
  Index depth_;
};

template <class S>
FROND_INLINE void multiply_tile(const ProductTask& task, Corner corner) {
  using Product = TileProduct<S>;
  using Tile = FrontTile<S>;
  if (task.lower && corner.row < corner.column) return;
  const Index rows = task.rows - corner.row;
  const Index columns = task.columns - corner.column;
  const Index skipped = task.triangular ? max(corner.row, corner.column) : 0;
  const Index depth = task.depth - skipped;
  OperandStream<S> a(task.a.from(corner.row, skipped), rows, depth);
  OperandStream<S> b(task.b.from(corner.column, skipped), columns, depth);
  const bool needed = Tile::first_row() < rows && Tile::first_column() < columns;
  Tile tile;
#pragma unroll 1
  for (int stage = 1 - Product::stages; stage * Product::depth < depth; ++stage) {
    __pipeline_wait_prior(Product::stages - 2);
    __syncthreads();
    if (const int ahead = stage + Product::stages - 1; ahead * Product::depth < depth) {
      S* const target = dynamic_shared<S>() + ahead % Product::stages * Product::stage_size;
      a.fetch(target);
      b.fetch(target + Product::depth * Product::stride);
    }
    __pipeline_commit();
    if (stage >= 0 && needed)
      Product::subtract_stage(tile, stage, task.conjugate_a != task.conjugate_b);
  }

  const auto alpha = static_cast<RealOf<S>>(task.alpha);
  const Operand c = task.c.from(corner.row, corner.column);
  const auto for_each_entry = [&](auto visit) {
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      S* const column = &entry_of<S>(c, 0, Tile::column(j));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (Tile::row(i) < rows && Tile::column(j) < columns)
          visit(tile.at[i][j], column[Tile::row(i)]);
      }
    }
  };
  for_each_entry([&](S& mine, const S& theirs) {
    mine = (task.overwrite ? S(0) : theirs) - conjugate_if(task.conjugate_a, mine) * alpha;
  });
  for_each_entry([](const S& mine, S& theirs) { theirs = mine; });
}

// Where column k of a triangle of `tile_size` would begin, if it were packed by columns.
constexpr Index packed_column(Index k) {
  return k * (2 * tile_size - 1 - k) / 2;
}

// Solves for a block of columns, in registers. Two neighbouring lanes take the columns of one row
// in turn. What lies past the block's width has no meaning, and reaches nothing that has.
template <class S>
FROND_INLINE void substitute(const Operand& x, const Operand& t, Index rows, Index width,
                             bool conjugated) {
  S* const triangle = dynamic_shared<S>();
  const bool down = has_contiguous_columns<S>(t);
  const Index along = thread_id() % tile_size;
  for (Index other = thread_id() / tile_size; other < width && along < width; other += 2) {
    const Index i = down ? along : other;
    const Index k = down ? other : along;
    if (i >= k)
      __pipeline_memcpy_async(triangle + packed_column(k) + i, &entry_of<S>(t, i, k), sizeof(S));
  }
  __pipeline_commit();
  const Index i = thread_id() / 2;
  const int odd = thread_id() % 2;
  const Index end = i < rows ? width : 0;
  S row[tile_size / 2];
#pragma unroll
  for (int j = 0; j < tile_size / 2; ++j) {
    row[j] = 2 * j + odd < end ? conjugate_if(conjugated, entry_of<S>(x, i, 2 * j + odd)) : S(0);
  }
  __pipeline_wait_prior(0);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < tile_size; ++k) {
    if (k % 4 == 0 && k >= width) break;
    const S* column = triangle + packed_column(k);
    const S known = from_lane(row[k / 2], lane_id() / 2 * 2 + k % 2) * column[k];
    if (odd == k % 2 && k < end) entry_of<S>(x, i, k) = conjugate_if(conjugated, known);
#pragma unroll
    for (int j = (k + 1) / 2; j < tile_size / 2; ++j)
      row[j] = minus_product(row[j], known, column[2 * j + odd]);
  }
}

template <class S>
FROND_INLINE void solve_tile(const SolveTask& task, Index top) {
  // Columns before this are zero in all of the tile's rows.
  const Index start = task.triangular ? max(0, task.width - top - tile_size) : 0;
#pragma unroll 1
  for (Index first = start; first < task.width; first += tile_size) {
    const Index width = min(task.width - first, +tile_size);
    if (first > start) {
      multiply_tile<S>({.rows = task.rows - top,
                        .columns = width,
                        .depth = first - start,
                        .c = task.x.from(top, first),
                        .a = task.x.from(top, start),
                        .b = task.t.from(first, start),
                        .alpha = -1,
                        .conjugate_b = task.conjugate_t},
                       {0, 0});
      __syncthreads();
    }
    substitute<S>(task.x.from(top, first), task.t.from(first, first), task.rows - top, width,
                  task.conjugate_t);
    __syncthreads();
  }
}

template <class S>
FROND_INLINE void divide_tile(const DivideTask& task, Corner corner) {
  const bool down = has_contiguous_columns<S>(task.x);
  const Index rows = task.rows - corner.row;
  const Index columns = task.width - corner.column;
  const auto place = [&](Index i, Index k) {
    return Corner{corner.row + (down ? i : k), corner.column + (down ? k : i)};
  };
  const auto quotient = [&](Index along, Index other) {
    const auto [i, k] = place(along, other);
    const S* d = pointer<const S>(task.inverse_d) + 2 * k;
    S y = entry_of<S>(task.x, i, k) * d[0];
    if (!(d[1] == S(0))) y += entry_of<S>(task.x, i, k + 1) * conjugate_if(task.hermitian, d[1]);
    if (k > 0 && !(d[-1] == S(0))) y += entry_of<S>(task.x, i, k - 1) * d[-1];
    return y;
  };
  copy_tile(down ? rows : columns, down ? columns : rows, quotient,
            [&](Index along, Index other, S y) {
              entry_of<S>(task.y, place(along, other).row, place(along, other).column) = y;
            });
}

template <class S>
inline constexpr int dense_blocks = sizeof(S) > 8 ? 2 : 3;  // that a multiprocessor is to hold

template <class T>
Grid dense_grid(Index blocks) {
  return {dim3(blocks), tile_threads, TileProduct<Native<T>>::shared_bytes};
}

}  // namespace frond::detail::gpu
