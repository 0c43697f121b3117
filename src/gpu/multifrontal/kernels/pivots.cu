// Reads the pivots of finished factors, a warp a front, for the inertia, rank and determinant.
#include "gpu/multifrontal/kernels/pivot_counts.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;

template <class T>
FROND_INLINE Inverse<NativeWide<T>> inverse_pivot(const DeviceTree& tree, const Front& front,
                                                  Index k) {
  using S = Native<T>;
  using W = NativeWide<T>;
  if (!tree.has_d()) {
    const W diagonal = convert<W>(panel_of<S>(front, 1)(k, k));
    if (tree.lu) return {diagonal, modulus(diagonal)};
    return {W(1), squared(diagonal), real_part(diagonal)};
  }
  return inverse_in<W>(pointer<const S>(front.inverse_d), k, tree.hermitian);
}

template <class T>
__global__ void count_kernel(DeviceTree tree, Tally* tally) {
  const Offset warps = Offset{gridDim.x} * block_warps();
  PivotCounts counts;
  for (Offset f = grid_thread_id() / warp_size; f < tree.front_count; f += warps) {
    const Front front = tree.fronts[f];
    for (Index k = lane_id(); k < front.eliminated; k += warp_size)
      counts.add(inverse_pivot<T>(tree, front, k), tally);
  }
  counts.report(tally);
}

template <class T>
__global__ void list_kernel(DeviceTree tree, PivotRecord* records) {
  const Offset f = grid_thread_id() / warp_size;
  if (f >= tree.front_count) return;
  const Front front = tree.fronts[f];
  for (Index k = lane_id(); k < front.eliminated; k += warp_size) {
    const auto inverse = inverse_pivot<T>(tree, front, k);
    PivotRecord record{numbers_of(front, 1)[k], -INFINITY, {0, 0}};
    if (const double size = modulus(inverse.value); size > 0) {
      record.log_magnitude = -log(size) - 2 * log(inverse.scale);
      record.phase[0] = real_part(inverse.value) / size;
      record.phase[1] = -imaginary_part(inverse.value) / size;
    }
    // Both rows of a negative definite pair change sign, so that the signs count its eigenvalues.
    const bool negative_pair =
        tree.hermitian &&
        (inverse.negative == 2 || (k > 0 && inverse_pivot<T>(tree, front, k - 1).negative == 2));
    if (negative_pair) record.phase[0] = -record.phase[0];
    records[numbers_of(front, 0)[k]] = record;
  }
}

template <class S>
__global__ void invert_diagonal_kernel(DeviceTree tree, TaskList<ColumnTask> list) {
  const ColumnTask task = list.tasks[blockIdx.x];
  const Dense<S> lower = panel_of<S>(tree.fronts[task.front], 0);
  for (Index k = task.column_begin + thread_id(); k < task.column_end; k += threads) {
    lower(k, k) = S(1 / real_part(lower(k, k)));
  }
}

}  // namespace

template <class T>
void PivotKernels<T>::count(const DeviceTree& tree, Tally* tally, Stream stream) {
  constexpr Offset most_warps = 1 << 14;  // since all report to one place
  launch(count_kernel<T>,
         cover(std::min<Offset>(tree.front_count, most_warps) * warp_size, threads), stream, tree,
         tally);
}

template <class T>
void PivotKernels<T>::list(const DeviceTree& tree, PivotRecord* records, Stream stream) {
  launch(list_kernel<T>, cover(Offset{tree.front_count} * warp_size, threads), stream, tree,
         records);
}

template <class T>
void PivotKernels<T>::invert_diagonal(const DeviceTree& tree, TaskList<ColumnTask> list,
                                      Stream stream) {
  launch(invert_diagonal_kernel<Native<T>>, {dim3(list.count), threads}, stream, tree, list);
}

#define FROND_INSTANTIATE(T) template struct PivotKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
