// Dense operations on many fronts in one launch, a tile to a thread block.
#include "gpu/open/kernels/dense_tiles.cuh"

namespace frond::detail::gpu {
namespace {

template <class S>
__global__ void __launch_bounds__(tile_threads, dense_blocks<S>)
    multiply_kernel(TaskList<ProductTask> list) {
  const ProductTask& task = find_task(list);
  multiply_tile<S>(ProductTask(task), square_corner(tile_within(task), task.rows));
}

template <class S>
__global__ void __launch_bounds__(tile_threads, dense_blocks<S>)
    solve_kernel(TaskList<SolveTask> list) {
  const SolveTask task = find_task(list);
  solve_tile<S>(task, tile_within(task) * tile_size);
}

template <class S>
__global__ void divide_kernel(TaskList<DivideTask> list) {
  const DivideTask task = find_task(list);
  divide_tile<S>(task, square_corner(tile_within(task), task.rows));
}

}  // namespace

template <class T>
void DenseKernels<T>::multiply(TaskList<ProductTask> list, Stream stream) {
  launch(multiply_kernel<Native<T>>, dense_grid<T>(list.tiles), stream, list);
}

template <class T>
void DenseKernels<T>::solve(TaskList<SolveTask> list, Stream stream) {
  launch(solve_kernel<Native<T>>, dense_grid<T>(list.tiles), stream, list);
}

template <class T>
void DenseKernels<T>::divide(TaskList<DivideTask> list, Stream stream) {
  launch(divide_kernel<Native<T>>, {dim3(list.tiles), tile_threads}, stream, list);
}

#define FROND_INSTANTIATE(T) template struct DenseKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
