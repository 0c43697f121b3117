// Gathers large fronts in global memory.
#include "gpu/multifrontal/kernels/extend_add.cuh"
#include "gpu/multifrontal/kernels/front_tile.cuh"

namespace frond::detail::gpu {
namespace {

template <class S>
__global__ void __launch_bounds__(tile_threads, sizeof(S) > 8 ? 2 : 4)
    gather_kernel(FactorJob job, TaskList<ColumnTask> list) {
  const ColumnTask task = find_task(list);
  const Front front = job.fronts[task.front];
  const int half = blockIdx.y;
  const Index rows = front.own + front.boundary;
  Corner corner = trapezoid_corner(tile_within(task), rows - task.column_begin);
  corner = {corner.row + task.column_begin, corner.column + task.column_begin};
  FrontTile<S> tile;
  ChildGather<S>(job, front, half, corner).add_to(tile);

  const Index shift = front.inherited();
  const Dense<S> target =
      task.column_begin < front.own
          ? panel_of<S>(front, half).from(shift + corner.row, shift + corner.column)
          : Contribution<S>(front, half).from(corner.row - front.own, corner.column - front.own);
  tile.write(target, rows - corner.row, task.column_end - corner.column);
}

template <class S>
__global__ void add_entries_kernel(FactorJob job, TaskList<ColumnTask> list) {
  const ColumnTask task = find_task(list);
  const Front front = job.fronts[task.front];
  const int half = blockIdx.y;
  const Index begin = tile_within(task) * tile_size;
  const Span columns{begin, min(begin + tile_size, front.own)};
  const Dense<S> panel = panel_of<S>(front, half).from(front.inherited(), front.inherited());
  for_each_entry<S>(job, front, half, columns,
                    [&](Index i, Index j, S value) { panel(i, j) += value; });
  if (const Index j = begin + thread_id(); j < columns.end) {
    numbers_of(front, half)[front.inherited() + j] = front.first + j;
    if (j == 0) job.eliminated[task.front] = front.eliminated;
  }
}

template <class S>
__global__ void inherit_kernel(FactorJob job, TaskList<InheritTask> list) {
  const InheritTask task = find_task(list);
  const Front front = job.fronts[task.front];
  const Front child = job.fronts[task.child];
  const int half = blockIdx.y;
  const Index k = tile_within(task);
  const Index j = task.place + k;
  const Dense<S> panel = panel_of<S>(front, half);
  for (Index i = thread_id(); i < front.size(); i += block_threads()) panel(i, j) = S(0);
  if (k >= child.delayed() || !front.can_inherit(child, task.place)) return;
  __syncthreads();
  for_each_delayed<S>(job, front, child, half, k, task.place, thread_id(), block_threads(),
                      [&](Index i, S value) { panel(i, j) = value; });
  if (thread_id() == 0) numbers_of(front, half)[j] = numbers_of(child, half)[child.eliminated + k];
}

}  // namespace

template <class T>
void ExtendAddKernels<T>::gather(const FactorJob& job, TaskList<ColumnTask> list, Stream stream) {
  launch(gather_kernel<Native<T>>, {dim3(list.tiles, job.halves()), tile_threads}, stream, job,
         list);
}

template <class T>
void ExtendAddKernels<T>::add_entries(const FactorJob& job, TaskList<ColumnTask> list,
                                      Stream stream) {
  launch(add_entries_kernel<Native<T>>, {dim3(list.tiles, job.halves()), 256}, stream, job, list);
}

template <class T>
void ExtendAddKernels<T>::inherit(const FactorJob& job, TaskList<InheritTask> list, Stream stream) {
  launch(inherit_kernel<Native<T>>, {dim3(list.tiles, job.halves()), 128}, stream, job, list);
}

#define FROND_INSTANTIATE(T) template struct ExtendAddKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
