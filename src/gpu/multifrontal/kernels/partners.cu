#include "gpu/multifrontal/kernels/partners.hpp"

#include "gpu/multifrontal/kernels/pivoting.cuh"
#include "gpu/multifrontal/schedule/elimination.hpp"

namespace frond::detail::gpu {
namespace {

template <class S>
__global__ void partners_kernel(FactorJob job, TaskList<FinishTask> list) {
  const FinishTask task = find_task(list);
  const Front front = job.fronts[task.front];
  const Dense<S> lower = panel_of<S>(front, 0).from(task.begin, task.begin);
  const Dense<S> upper = panel_of<S>(front, job.lu ? 1 : 0).from(task.begin, task.begin);
  const Index size = front.summed - task.begin;
  const Index j = tile_within(task);
  Partner best{j, 0};
  for (Index i = lane_id(); i < size; i += warp_size) {
    if (const unsigned key = key_of(i >= j ? lower(i, j) : upper(j, i)); key > best.key)
      best = {i, key};
  }
  const unsigned key = __reduce_max_sync(all_lanes, best.key);
  const Index row = __reduce_min_sync(all_lanes, best.key == key ? best.row : size);
  if (lane_id() == 0) pointer<Partner>(task.scratch)[j] = {row, key};
}

}  // namespace

template <class T>
void find_partners(const FactorJob& job, TaskList<FinishTask> list, Stream stream) {
  if (!job.exploring) return;  // a replay has its swaps already
  launch(partners_kernel<Native<T>>, {dim3(list.tiles), warp_size}, stream, job, list);
}

#define FROND_INSTANTIATE(T) \
  template void find_partners<T>(const FactorJob&, TaskList<FinishTask>, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
