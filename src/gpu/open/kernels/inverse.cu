// The kernels of a selected inverse. See schedule/front_inverse.hpp.
#include "gpu/open/kernels/dense_tiles.cuh"
#include "gpu/open/kernels/positions.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;

FROND_INLINE Index index_in(const InverseJob& job, const Front& front, int half, Index position) {
  const bool own = position >= front.first && position < front.first + front.own;
  return own ? job.indices[half][position] : index_of(job, front, half, position, 0);
}

// A warp takes a front.
__global__ void index_kernel(InverseJob job) {
  const Offset f = grid_thread_id() / warp_size;
  if (f >= job.front_count) return;
  const Front front = job.fronts[f];
  for (Index i = lane_id(); i < front.summed; i += warp_size) {
    if (i < front.own) job.owners[front.first + i] = static_cast<Index>(f);
    for (int half = 0; half < 2; ++half) {
      const Index position = numbers_of(front, half)[i];
      if (position >= front.first) job.indices[half][position] = i;
    }
  }
}

__global__ void locate_kernel(InverseJob job, WantedPattern pattern, Index* outside) {
  const Offset e = grid_thread_id();
  if (e >= job.wanted_count) return;
  const Index i = count_below(pattern.offsets + 1, job.n, static_cast<Index>(e) + 1);
  const Index column = pattern.column_place[i];
  const Index row = pattern.row_place[pattern.columns[e]];
  const Index f = job.owners[min(row, column)];
  const WantedEntry entry{f, index_in(job, job.fronts[f], 1, column),
                          index_in(job, job.fronts[f], 0, row)};
  if (entry.row == none || entry.column == none) *outside = 1;
  job.wanted[e] = entry;
}

template <class S>
FROND_INLINE S z_entry(const InverseJob& job, Dense<S> z, Index i, Index j) {
  const bool stored = job.lu || i > j;
  const S x = conjugate_if(job.hermitian && !stored, z(stored ? i : j, stored ? j : i));
  return i == j && job.hermitian ? S(real_part(x)) : x;
}

template <class S>
FROND_INLINE void start_tile(const InverseJob& job, const FrontInverse& inverse, Corner corner) {
  const Front& front = inverse.front;
  const Index p = front.eliminated;
  const Index rows = front.size() - corner.row;
  const auto multiple = static_cast<RealOf<S>>(job.rules.multiple);
  for (int half = 0; half < job.halves(); ++half) {
    const Operand y = inverse.y(half).from(corner.row, corner.column);
    const Dense<S> panel = panel_of<S>(front, half).from(corner.row, corner.column);
    const auto right_side = [&](Index i, Index j) {
      if (corner.row + i >= p) return -panel(i, j) * multiple;
      return S(corner.row + i == corner.column + j ? multiple : 0);
    };
    copy_tile(rows, p - corner.column, right_side,
              [&](Index i, Index j, S x) { entry_of<S>(y, i, j) = x; });
  }
  if (front.parent == none || min(corner.row, corner.column) + tile_size <= p) return;

  // Half of the threads find the tile's rows in the parent, and half its columns.
  __shared__ Index places[2][tile_size];
  const Front& parent = job.fronts[front.parent];
  const int half = thread_id() / tile_size;
  const Index k = (half == 1 ? corner.row : corner.column) + thread_id() % tile_size;
  if (k >= p && k < front.size()) {
    const Index planned =
        k < front.summed ? none : job.relative[front.boundary_offset + k - front.summed];
    places[half][k % tile_size] =
        planned >= parent.own ? parent.inherited() + planned
                              : index_in(job, parent, half, position_at(job, front, half, k));
  }
  __syncthreads();
  const Dense<S> above{pointer<S>(job.places[front.parent].z), parent.stride};
  // The part of the tile that lies in Z22.
  const Corner inner{max(p - corner.row, 0), max(p - corner.column, 0)};
  const Dense<S> z = Dense<S>{pointer<S>(inverse.place.z), front.stride}.from(
      corner.row + inner.row, corner.column + inner.column);
  copy_tile(
      min(rows, +tile_size) - inner.row,
      min(front.size() - corner.column, +tile_size) - inner.column,
      [&](Index i, Index j) {
        return z_entry(job, above, places[1][inner.row + i], places[0][inner.column + j]);
      },
      [&](Index i, Index j, S x) { z(i, j) = x; });
}

template <class S>
__global__ void start_kernel(const __grid_constant__ InverseJob job, TaskList<SquareTask> list) {
  const SquareTask task = find_task(list);
  const Front front = job.fronts[task.front];
  start_tile<S>(job, {front, job.places[task.front], job.rules},
                square_corner(tile_within(task), task.size));
}

template <class S>
__global__ void __launch_bounds__(tile_threads, dense_blocks<S>)
    small_inverse_kernel(const __grid_constant__ InverseJob job, Index first) {
  const Front& front = job.fronts[first + blockIdx.x];
  const Index size = front.size();
  if (size > FrontInverse::most_small_rows) return;
  const FrontInverse inverse{front, job.places[first + blockIdx.x], job.rules};
#pragma unroll 1
  for (Index tile = 0; tile < tiles_in(size) * tiles_in(size); ++tile) {
    start_tile<S>(job, inverse, square_corner(tile, size));
    __syncthreads();
  }
#pragma unroll 1
  for (Index tile = 0; tile < job.halves() * tiles_in(size); ++tile) {
    solve_tile<S>(inverse.solve(tile % job.halves()), tile / job.halves() * tile_size);
  }
  const DivideTask division = inverse.divide();
#pragma unroll 1
  for (Index tile = 0; tile < division.tiles(); ++tile) {
    divide_tile<S>(division, square_corner(tile, division.rows));
  }
#pragma unroll 1
  for (int k = 0; k < FrontInverse::product_count; ++k) {
    const ProductTask task = inverse.product(k);
#pragma unroll 1
    for (Index tile = 0; tile < task.tiles(); ++tile) {
      __syncthreads();
      multiply_tile<S>(task, square_corner(tile, task.rows));
    }
  }
}

template <class T>
__global__ void deliver_kernel(InverseJob job, Range fronts, T* values) {
  using S = Native<T>;
  const Offset e = grid_thread_id();
  if (e >= job.wanted_count) return;
  const Index f = job.wanted[e].front;
  if (f < fronts.begin || f >= fronts.end) return;
  const Dense<S> z{pointer<S>(job.places[f].z), job.fronts[f].stride};
  store(values + e, z_entry(job, z, job.wanted[e].row, job.wanted[e].column));
}

}  // namespace

void locate_entries(const InverseJob& job, const WantedPattern& pattern, Index* outside,
                    Stream stream) {
  launch(index_kernel, cover(Offset{job.front_count} * warp_size, threads), stream, job);
  launch(locate_kernel, cover(job.wanted_count, threads), stream, job, pattern, outside);
}

template <class T>
void InverseKernels<T>::invert_small(const InverseJob& job, Range fronts, Stream stream) {
  launch(small_inverse_kernel<Native<T>>, dense_grid<T>(fronts.size()), stream, job, fronts.begin);
}

template <class T>
void InverseKernels<T>::start(const InverseJob& job, TaskList<SquareTask> list, Stream stream) {
  launch(start_kernel<Native<T>>, {dim3(list.tiles), tile_threads}, stream, job, list);
}

template <class T>
void InverseKernels<T>::deliver(const InverseJob& job, Range fronts, T* values, Stream stream) {
  launch(deliver_kernel<T>, cover(job.wanted_count, threads), stream, job, fronts, values);
}

#define FROND_INSTANTIATE(T) template struct InverseKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
