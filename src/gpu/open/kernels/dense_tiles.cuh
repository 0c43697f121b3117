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

// Calls `visit(i, j)` for this thread's entries of a tile that has so many rows and columns left.
template <class Visit>
FROND_INLINE void for_each_in_tile(Index rows, Index columns, Visit visit) {
  const Index i = thread_id() % tile_size;
  if (i >= rows) return;
#pragma unroll 4
  for (Index j = thread_id() / tile_size; j < min(columns, +tile_size);
       j += tile_threads / tile_size) {
    visit(i, j);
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
#pragma unroll
  for (int j = 0; j < 8; ++j) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (Tile::row(i) >= rows || Tile::column(j) >= columns) continue;
      S& target = *(&entry_of<S>(c, 0, Tile::column(j)) + Tile::row(i));
      target =
          (task.overwrite ? S(0) : target) - conjugate_if(task.conjugate_a, tile.at[i][j]) * alpha;
    }
  }
}

// A thread solves for one row of a block of columns, whose triangle lies by columns in shared
// memory.
template <class S>
FROND_INLINE void substitute(const Operand& x, Index width, const S* triangle) {
  constexpr int chunk = sizeof(S) > 8 ? 8 : 16;
  const auto column = [&](Index k) { return triangle + k * (2 * tile_size - 1 - k) / 2; };
#pragma unroll 1
  for (Index first = 0; first < width; first += chunk) {
    S row[chunk];
#pragma unroll
    for (int j = 0; j < chunk; ++j)
      row[j] = first + j < width ? entry_of<S>(x, 0, first + j) : S(0);
#pragma unroll 4
    for (Index k = 0; k < first; ++k) {
      const S known = entry_of<S>(x, 0, k);
#pragma unroll
      for (int j = 0; j < chunk; ++j) row[j] = minus_product(row[j], known, column(k)[first + j]);
    }
#pragma unroll
    for (int k = 0; k < chunk; ++k) {
      const S* below = column(first + k) + first;
      row[k] = row[k] * below[k];
      if (first + k < width) entry_of<S>(x, 0, first + k) = row[k];
#pragma unroll
      for (int j = k + 1; j < chunk; ++j) row[j] = minus_product(row[j], row[k], below[j]);
    }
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
    S* const triangle = dynamic_shared<S>();
    const bool down = has_contiguous_columns<S>(task.t);
    for_each_in_tile(width, width, [&](Index i, Index k) {
      if (!down) exchange(i, k);
      if (i < k) return;
      triangle[k * (2 * tile_size - 1 - k) / 2 + i] =
          conjugate_if(task.conjugate_t, entry_of<S>(task.t, first + i, first + k));
    });
    __syncthreads();
    if (thread_id() < min(task.rows - top, +tile_size)) {
      substitute<S>(task.x.from(top + thread_id(), first), width, triangle);
    }
    __syncthreads();
  }
}

template <class S>
FROND_INLINE void divide_tile(const DivideTask& task, Corner corner) {
  const bool down = has_contiguous_columns<S>(task.x);
  const Index rows = task.rows - corner.row;
  const Index columns = task.width - corner.column;
  for_each_in_tile(down ? rows : columns, down ? columns : rows, [&](Index i, Index k) {
    if (!down) exchange(i, k);
    i += corner.row;
    k += corner.column;
    const S* d = pointer<const S>(task.inverse_d) + 2 * k;
    S y = entry_of<S>(task.x, i, k) * d[0];
    if (!(d[1] == S(0))) y += entry_of<S>(task.x, i, k + 1) * conjugate_if(task.hermitian, d[1]);
    if (k > 0 && !(d[-1] == S(0))) y += entry_of<S>(task.x, i, k - 1) * d[-1];
    entry_of<S>(task.y, i, k) = y;
  });
}

template <class S>
inline constexpr int dense_blocks = sizeof(S) > 8 ? 2 : 3;  // that a multiprocessor is to hold

template <class T>
Grid dense_grid(Index blocks) {
  return {dim3(blocks), tile_threads, TileProduct<Native<T>>::shared_bytes};
}

}  // namespace frond::detail::gpu
