// Updates of many fronts in one launch, a tile to a thread block. Each half of a front loses the
// product of its own panel and the other: F -= L U in the lower, and F^T -= U^T L^T in the upper.
#include "gpu/multifrontal/kernels/tile_product.cuh"

namespace frond::detail::gpu {
namespace {

FROND_INLINE Index row_end(const ColumnTask& task, const Front& front) {
  return front.size() - task.rows_left_out;
}

// The tile's corner in the front.
FROND_INLINE Corner corner_of(const ColumnTask& task, const Front& front) {
  const Corner corner =
      trapezoid_corner(tile_within(task), row_end(task, front) - task.column_begin);
  return {task.column_begin + corner.row, task.column_begin + corner.column};
}

template <class S>
FROND_INLINE TileProduct<S> start_product(const ColumnTask& task, const Front& front, int half,
                                          Corner corner) {
  return {panel_of<S>(front, half).from(corner.row, task.pivot_begin),
          panel_of<S>(front, 1 - half).from(corner.column, task.pivot_begin),
          row_end(task, front) - corner.row, task.column_end - corner.column,
          task.pivot_end - task.pivot_begin};
}

template <class S>
inline constexpr int resident_blocks = sizeof(S) > 8            ? 2
                                       : std::floating_point<S> ? 4
                                                                : 3;

template <class S>
__global__ void __launch_bounds__(tile_threads, resident_blocks<S>)
    update_kernel(FactorJob job, TaskList<ColumnTask> list) {
  const ColumnTask task = find_task(list);
  const Front front = job.fronts[task.front];
  const int half = blockIdx.y;
  const Corner corner = corner_of(task, front);
  const Dense<S> target = panel_of<S>(front, half).from(corner.row, corner.column);
  await_last_kernel();
  TileProduct<S> product = start_product<S>(task, front, half, corner);
  const Index rows = row_end(task, front) - corner.row;
  const Index columns = task.column_end - corner.column;
  FrontTile<S> tile;
  tile.read(target, rows, columns);
  product.subtract_from(tile, job.hermitian, corner.row == corner.column);
  tile.write(target, rows, columns);
}

// The contribution is written once: the children's parts meet the product in registers.
template <class S>
__global__ void __launch_bounds__(tile_threads, resident_blocks<S>)
    contribute_kernel(FactorJob job, TaskList<ColumnTask> list) {
  const ColumnTask task = find_task(list);
  const Front front = job.fronts[task.front];
  const int half = blockIdx.y;
  const Corner corner = corner_of(task, front);
  TileProduct<S> product = start_product<S>(task, front, half, corner);
  const ChildGather<S> children(
      job, front, half, {corner.row - front.inherited(), corner.column - front.inherited()});
  const Index i = corner.row - front.summed;
  const Index j = corner.column - front.summed;
  FrontTile<S> tile;
  product.subtract_from(tile, job.hermitian, i == j);
  children.add_to(tile);
  tile.write(Contribution<S>(front, half).from(i, j), front.boundary - i, front.boundary - j);
}

}  // namespace

template <class T>
void UpdateKernels<T>::update(const FactorJob& job, TaskList<ColumnTask> list, Stream stream) {
  const Grid grid{dim3(list.tiles, job.halves()), tile_threads,
                  TileProduct<Native<T>>::shared_bytes, true};
  launch(update_kernel<Native<T>>, grid, stream, job, list);
}

template <class T>
void UpdateKernels<T>::contribute(const FactorJob& job, TaskList<ColumnTask> list, Stream stream) {
  const Grid grid{dim3(list.tiles, job.halves()), tile_threads,
                  TileProduct<Native<T>>::shared_bytes};
  launch(contribute_kernel<Native<T>>, grid, stream, job, list);
}

#define FROND_INSTANTIATE(T) template struct UpdateKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
