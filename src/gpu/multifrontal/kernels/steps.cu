// The kernels that carry out the steps of schedule/elimination.hpp on large fronts:
//
//   [A11 A12]   [L11]
//   [A21  . ] = [L21] [U11 U12],   with pivots from A11 alone, and L21 tested afterwards.
//
// L21 and U12 come by substitution, never from an inverse, so a bad diagonal block costs no digits.
#include "gpu/multifrontal/kernels/pivoting.cuh"

namespace frond::detail::gpu {
namespace {

// The step's columns as they were, in their new order, with rows counted from the block's first.
template <class S>
FROND_INLINE Dense<S> copy_of(const StepTask& task, const Front& front, int half) {
  const Offset half_size = Offset{front.size()} * min(Index{block_width}, front.summed);
  return {pointer<S>(task.scratch + sizeof(StepScratch)) + half * half_size, front.size()};
}

FROND_INLINE bool may_be_restored(const FactorJob& job, const StepTask& task) {
  return job.exploring || task.accepted() < task.width;
}

// Entry (i, j) of the fully summed square, from column `begin` on.
template <class S>
FROND_INLINE S square_entry(const FactorJob& job, const Front& front, Index begin, Index i,
                            Index j) {
  if (i >= j) return panel_of<S>(front, 0)(begin + i, begin + j);
  return conjugate_if(job.hermitian, panel_of<S>(front, job.lu ? 1 : 0)(begin + j, begin + i));
}

template <class S, class I>
FROND_INLINE void read_square(const Front& front, Index begin, const Panel<S, I>& panel) {
  constexpr int in_flight = 8;
  for (int half = 0; half < panel.job.halves(); ++half) {
    const Dense<S> source = panel_of<S>(front, half).from(begin, begin);
    for (Index i = lane_id(); i < panel.columns; i += warp_size) {
      for (Index j = in_flight * warp_id(); j + half <= i; j += in_flight * block_warps()) {
        S values[in_flight];
#pragma unroll
        for (int t = 0; t < in_flight; ++t) {
          if (j + t + half <= i) values[t] = source(i, j + t);
        }
#pragma unroll
        for (int t = 0; t < in_flight; ++t) {
          if (j + t + half <= i) (half == 0 ? panel.a(i, j + t) : panel.a(j + t, i)) = values[t];
        }
      }
    }
  }
  for (Index k = thread_id(); k < panel.columns; k += block_threads()) {
    panel.row_numbers[k] = panel.column_numbers[k] = k;
  }
  __syncthreads();
}

// Puts the front's numbers in the order that pivoting chose, which is lost in doing so.
template <class S, class I>
FROND_INLINE void renumber(const Front& front, Index begin, const Panel<S, I>& panel) {
  for (int half = 0; half < panel.job.halves(); ++half) {
    Index* order = half == 0 ? panel.row_numbers : panel.column_numbers;
    Index* numbers = numbers_of(front, half) + begin;
    for (Index k = thread_id(); k < panel.columns; k += block_threads())
      order[k] = numbers[order[k]];
    __syncthreads();
    for (Index k = thread_id(); k < panel.columns; k += block_threads()) numbers[k] = order[k];
  }
}

constexpr int diagonal_warps = 4;

// Eliminates a block in registers, with the pivots in the order that they stand. If one of them is
// not clearly good, it returns false and leaves the block as it was.
template <bool Lu, class S>
FROND_INLINE bool eliminate_in_order(const Panel<S>& panel) {
  constexpr int share = block_width / diagonal_warps;
  __shared__ S columns[2][block_width];
  const FactorJob& job = panel.job;
  const auto threshold = static_cast<RealOf<S>>(fmax(job.threshold, preferred_threshold));
  const Index i = lane_id();
  const auto column_of = [](int t) { return t * diagonal_warps + warp_id(); };
  const auto stored = [&](Index j) { return max(i, j) < panel.columns && (Lu || i >= j); };
  S row[share];
#pragma unroll
  for (int t = 0; t < share; ++t) row[t] = stored(column_of(t)) ? panel.a(i, column_of(t)) : S(0);

  bool bounded = true;
  S my_pivot(0);
  S my_inverse(0);
#pragma unroll
  for (int t = 0; t < share; ++t) {
#pragma unroll 1
    for (Index k = t * diagonal_warps; k < min((t + 1) * diagonal_warps, panel.columns); ++k) {
      S* column = columns[k % 2];
      if (column_of(t) == k) column[i] = row[t];
      __syncthreads();
      S others[share];
#pragma unroll
      for (int u = t; u < share; ++u) {
        others[u] = Lu ? from_lane(row[u], k) : conjugate_if(job.hermitian, column[column_of(u)]);
      }
      const S entry = i > k ? column[i] : S(0);
      const S pivot = job.hermitian ? S(real_part(column[k])) : column[k];
      const S inverse = reciprocal(pivot);
      const S l = entry * inverse;
      if (column_of(t) > k) row[t] = minus_product(row[t], l, others[t]);
#pragma unroll
      for (int u = t + 1; u < share; ++u) row[u] = minus_product(row[u], l, others[u]);
      bounded &= squared(l * threshold) <= 1;
      if (i == k) {
        my_pivot = pivot;
        my_inverse = inverse;
      }
    }
  }
  const RealOf<S> size = job.cholesky ? real_part(my_pivot) : modulus(my_pivot);
  const bool good = size > job.null_tolerance && std::isfinite(size) && (bounded || job.cholesky);
  if (__syncthreads_and(good || i >= panel.columns) == 0) return false;
  if (warp_id() < 2) panel.inverse_d[2 * i + warp_id()] = warp_id() == 0 ? my_inverse : S(0);
#pragma unroll
  for (int t = 0; t < share; ++t) {
    if (stored(column_of(t))) panel.a(i, column_of(t)) = row[t];
  }
  __syncthreads();
  return true;
}

template <class S>
__global__ void __launch_bounds__(diagonal_warps* warp_size)
    diagonal_kernel(FactorJob job, TaskList<StepTask> list) {
  constexpr Index stride = block_width + 1;
  __shared__ S square[stride * block_width];
  __shared__ S inverse_d[2 * block_width];
  __shared__ Index rows[block_width];
  __shared__ Index columns[block_width];
  const StepTask task = list.tasks[blockIdx.x];
  const Front front = job.fronts[task.front];
  const Panel<S> panel{{square, stride}, {}, task.width, task.width, inverse_d, rows, columns, job};
  await_last_kernel();
  read_square(front, task.begin, panel);
  const bool in_order =
      job.lu ? !job.rook && eliminate_in_order<true>(panel) : eliminate_in_order<false>(panel);
  const Index pivots =
      in_order ? task.width : panel.eliminate(task.width, task.accepted(), Reach::block);

  const Index* column_order = job.lu ? columns : rows;
  if (may_be_restored(job, task)) {
    for (Index j = warp_id(); j < task.width; j += block_warps()) {
      const Index i = lane_id();
      if (i >= task.width || (i < j && !job.lu)) continue;
      copy_of<S>(task, front, i >= j ? 0 : 1)(max(i, j), min(i, j)) =
          square_entry<S>(job, front, task.begin, rows[i], column_order[j]);
    }
    __syncthreads();
  }
  panel.write(front, task.begin, pivots);

  if (warp_id() == 0) {
    StepScratch& scratch = *pointer<StepScratch>(task.scratch);
    const Index k = lane_id();
    const Index row = k < task.width ? rows[k] : k;
    const Index column = k < task.width ? column_order[k] : k;
    scratch.rows[k] = row;
    scratch.columns[k] = column;
    const bool permuted = __ballot_sync(all_lanes, row != k || column != k) != 0;
    if (k == 0) {
      scratch.permuted = permuted;
      scratch.pivots = pivots;
      if (job.exploring) {
        list.tasks[blockIdx.x].pivots = pivots;
      } else if (pivots < task.accepted()) {
        job.eliminated[task.front] = none;
        panel.report_shortfall(front.first + task.begin, pivots);
      }
    }
  }
  if (job.cholesky) return;
  __syncthreads();
  renumber(front, task.begin, panel);
}

// Brings the block's rows, in a strip of the eliminated columns, into their new order.
template <class S>
FROND_INLINE void permute_left(const FactorJob& job, const StepTask& task, const Front& front,
                               Index strip) {
  const StepScratch& scratch = *pointer<const StepScratch>(task.scratch);
  if (!scratch.permuted) return;
  constexpr int in_flight = 8;
  const Index i = lane_id();
  const Index end = min(task.begin, (strip + 1) * strip_rows);
  for (int half = blockIdx.y; half < 2; half += job.halves()) {
    const Dense<S> left = panel_of<S>(front, half).from(task.begin, 0);
    const Index source = half == 0 ? scratch.rows[i] : scratch.columns[i];
    for (Index j = strip * strip_rows + in_flight * warp_id(); j < end;
         j += in_flight * block_warps()) {
      S values[in_flight];
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        if (source != i && j + t < end) values[t] = left(source, j + t);
      }
      __syncwarp();
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        if (source != i && j + t < end) left(i, j + t) = values[t];
      }
    }
  }
}

// The block's triangle and D^-1 in shared memory, padded with zeros beyond its pivots.
template <class S>
struct Triangle {
  S entry[block_width][block_width];  // [k][j] is entry (j, k), and [k][k] the reciprocal
  S inverse_d[2 * block_width + 1];   // shifted by one, so that pivot 0 has a neighbour
  Index sources[block_width];         // where in its row each entry of the panel comes from

  FROND_INLINE void read(const FactorJob& job, const StepTask& task, const Front& front, int half) {
    const StepScratch& scratch = *pointer<const StepScratch>(task.scratch);
    const Index pivots = scratch.pivots;
    const Index j = lane_id();
    const S* row =
        &panel_of<S>(front, job.lu ? 1 - half : 0)(task.begin + min(j, task.width - 1), task.begin);
    constexpr int warps = strip_rows / warp_size;
    const Index source = half == 0 ? scratch.columns[j] : scratch.rows[j];
    const Index d = thread_id() - 1;
    const S inverse = job.has_d() && d >= 0 && d < 2 * task.width
                          ? pointer<S>(front.inverse_d)[2 * task.begin + d]
                          : S(0);
    S entries[block_width / warps];
#pragma unroll
    for (int t = 0; t < block_width / warps; ++t) {
      entries[t] = row[min(t * warps + warp_id(), task.width - 1) * front.stride];
    }
#pragma unroll
    for (int t = 0; t < block_width / warps; ++t) {
      const Index k = t * warps + warp_id();
      entry[k][j] = k <= j && j < pivots ? conjugate_if(job.hermitian, entries[t]) : S(0);
    }
    if (d < 2 * block_width) inverse_d[d + 1] = d < 2 * pivots ? inverse : S(0);
    if (warp_id() == 0) sources[j] = min(source, task.width - 1) * front.stride;
    __syncthreads();
  }

  // Turns a row of L D into that of L.
  FROND_INLINE void divide(S (&x)[block_width], bool hermitian) const {
    S before(0);
#pragma unroll
    for (int j = 0; j < block_width; ++j) {
      const S* d = inverse_d + 2 * j;
      const S after = j + 1 < block_width ? x[j + 1] : S(0);
      const S l = x[j] * d[1] + before * conjugate_if(hermitian, d[0]) + after * d[2];
      before = x[j];
      x[j] = l;
    }
  }

  // Adds to a set of columns the other half of each 2x2 pivot. Every lane must call it.
  FROND_INLINE unsigned whole_pivots(unsigned columns) const {
    const unsigned firsts = __ballot_sync(all_lanes, !(inverse_d[2 * lane_id() + 2] == S(0)));
    return columns | (columns & firsts) << 1 | (columns >> 1 & firsts);
  }
};

template <class S>
FROND_INLINE void write_row(const S (&x)[block_width], Dense<S> target, Index i, Index width) {
  S* const row = &target(i, 0);
  const auto stride = static_cast<Index>(target.stride);
#pragma unroll
  for (int j = 0; j < block_width; ++j) {
    if (j < width) row[j * stride] = x[j];
  }
}

// A thread solves for one row of L21, or one column of U12, in registers.
template <class S>
__global__ void __launch_bounds__(strip_rows) panel_kernel(FactorJob job, TaskList<StepTask> list) {
  __shared__ Triangle<S> triangle;
  StepTask& listed = find_task(list);
  const StepTask task = listed;
  const Front front = job.fronts[task.front];
  const int half = blockIdx.y;
  const Index height = front.size() - task.rows_left_out - task.begin;
  const Index strips = divide_up(height - task.width, strip_rows);
  await_last_kernel();
  if (tile_within(task) >= strips) {
    return permute_left<S>(job, task, front, tile_within(task) - strips);
  }
  triangle.read(job, task, front, half);

  const Index i = task.width + tile_within(task) * strip_rows + thread_id();
  const Index width = i < height ? task.width : 0;
  const Dense<S> panel = panel_of<S>(front, half).from(task.begin, task.begin);
  const S* row = &panel(min(i, height - 1), 0);
  S x[block_width];
#pragma unroll
  for (int j = 0; j < block_width; ++j) x[j] = row[triangle.sources[j]];
  if (may_be_restored(job, task)) write_row(x, copy_of<S>(task, front, half), i, width);

#pragma unroll
  for (int k = 0; k < block_width; ++k) {
    x[k] = x[k] * triangle.entry[k][k];
#pragma unroll
    for (int j = k + 1; j < block_width; ++j)
      x[j] = minus_product(x[j], x[k], triangle.entry[k][j]);
  }

  if (job.has_d()) {
    write_row(x, panel_of<S>(front, 1).from(task.begin, task.begin), i, width);
    triangle.divide(x, job.hermitian);
  }
  write_row(x, panel, i, width);

  if (job.cholesky || job.perturbation > 0 || (half == 1 && !job.rook)) return;
  if (half == 1) {  // U is tested with a unit diagonal too
#pragma unroll
    for (int j = 0; j < block_width; ++j) {
      if (j < task.width) x[j] = x[j] * panel(j, j);
    }
  }
  const auto violations_of = [&](double threshold) {
    unsigned columns = 0;
#pragma unroll
    for (int j = 0; j < block_width; ++j) {
      if (!(squared(x[j] * static_cast<RealOf<S>>(threshold)) <= 1)) columns |= 1U << j;
    }
    return triangle.whole_pivots(__reduce_or_sync(all_lanes, i < height ? columns : 0));
  };
  const auto spoil_replay = [&](unsigned columns) {
    return columns != 0 && __ffs(static_cast<int>(columns)) <= task.accepted();
  };
  const unsigned violations = violations_of(job.threshold);
  if (job.exploring) {
    if (violations != 0 && lane_id() == 0) atomicOr(&listed.violations, violations);
  } else if (spoil_replay(violations)) {
    const bool lost = spoil_replay(violations_of(job.reuse_threshold));
    (lost ? job.tally->deviated : job.tally->marginal) = 1;
    if (lost) job.eliminated[task.front] = none;
  }
}

template <class S>
__global__ void restore_kernel(FactorJob job, TaskList<StepTask> list) {
  const StepTask task = find_task(list);
  const Front front = job.fronts[task.front];
  const int half = blockIdx.y;
  const Index i = tile_within(task) * strip_rows + thread_id();
  if (task.begin + i >= front.size()) return;
  const Dense<S> panel = panel_of<S>(front, half).from(task.begin, task.begin);
  const Dense<S> copy = copy_of<S>(task, front, half);
#pragma unroll 8
  for (Index j = task.accepted(); j < min(task.width, i + 1 - half); ++j) panel(i, j) = copy(i, j);
}

// Index i's share of exchanging rows and columns a < b of a front.
template <class S>
FROND_INLINE void swap_in_front(const FactorJob& job, const Front& front, Index eliminated, Index i,
                                Index a, Index b) {
  const Dense<S> lower = panel_of<S>(front, 0);
  const Dense<S> upper = panel_of<S>(front, 1);
  if (!job.lu || i < a || i > b) {
    swap_symmetric(lower, job.hermitian, i, a, b);
    if (job.lu || i < eliminated) swap_symmetric(upper, false, i, a, b);
  } else if (i == a) {
    exchange(lower(a, a), lower(b, b));
    exchange(lower(b, a), upper(b, a));
  } else if (i < b) {
    exchange(lower(i, a), upper(b, i));
    exchange(upper(i, a), lower(b, i));
  }
}

template <class S>
__global__ void swap_kernel(FactorJob job, TaskList<SwapTask> list) {
  const SwapTask& task = find_task(list);
  const Front front = job.fronts[task.front];
  if (tile_within(task) > 0) {
    const Index i = (tile_within(task) - 1) * strip_rows + thread_id();
    bool mine = i < front.size();
    for (Index k = 0; k < task.count; ++k) mine = mine && i != task.from[k] && i != task.to[k];
    for (Index k = 0; mine && k < task.count; ++k) {
      swap_in_front<S>(job, front, task.eliminated, i, task.from[k], task.to[k]);
    }
    return;
  }

  // Where swapped rows cross swapped columns, the swaps must take turns.
  const Index pair = thread_id() / 2;
  for (Index k = 0; k < task.count; ++k) {
    if (pair < task.count) {
      const Index i = thread_id() % 2 == 0 ? task.from[pair] : task.to[pair];
      swap_in_front<S>(job, front, task.eliminated, i, task.from[k], task.to[k]);
    }
    __syncthreads();
  }
  if (const int half = thread_id() % 2; pair < task.count && half < job.halves()) {
    exchange(numbers_of(front, half)[task.from[pair]], numbers_of(front, half)[task.to[pair]]);
  }
}

template <class S>
__global__ void __launch_bounds__(512) finish_kernel(FactorJob job, TaskList<FinishTask> list) {
  const FinishTask task = list.tasks[blockIdx.x];
  const Front front = job.fronts[task.front];
  const Index size = front.summed - task.begin;
  S* square = pointer<S>(task.scratch);
  S* inverse_d = square + Offset{size} * size;
  auto* rows = reinterpret_cast<Index*>(inverse_d + 2 * size);
  const Panel<S, Offset> panel{{square, size}, {}, size, size, inverse_d, rows, rows + size, job};
  read_square(front, task.begin, panel);
  const Index pivots = panel.eliminate(size, 0, Reach::root);
  if (pivots < size) {
    job.eliminated[task.front] = none;
    job.tally->deviated = 1;
  }
  panel.write(front, task.begin, pivots);
  __syncthreads();

  // The square is free now, and lends each warp a column to permute the eliminated columns through.
  const int warps = min(block_warps(), size);
  for (int half = 0; half < job.halves() && warp_id() < warps; ++half) {
    const Dense<S> left = panel_of<S>(front, half).from(task.begin, 0);
    const Index* order = rows + half * size;
    for (Index j = warp_id(); j < task.begin; j += warps) {
      for (Index i = lane_id(); i < size; i += warp_size) panel.a(i, warp_id()) = left(order[i], j);
      __syncwarp();
      for (Index i = lane_id(); i < size; i += warp_size) left(i, j) = panel.a(i, warp_id());
    }
  }
  __syncthreads();
  renumber(front, task.begin, panel);
}

}  // namespace

template <class T>
void StepKernels<T>::step(const FactorJob& job, TaskList<StepTask> list, Stream stream) {
  launch(diagonal_kernel<Native<T>>, {dim3(list.count), diagonal_warps * warp_size, 0, true},
         stream, job, list);
  launch(panel_kernel<Native<T>>, {dim3(list.tiles, job.halves()), strip_rows, 0, true}, stream,
         job, list);
}

template <class T>
void StepKernels<T>::restore(const FactorJob& job, TaskList<StepTask> list, Stream stream) {
  launch(restore_kernel<Native<T>>, {dim3(list.tiles, job.halves()), strip_rows}, stream, job,
         list);
}

template <class T>
void StepKernels<T>::swap(const FactorJob& job, TaskList<SwapTask> list, Stream stream) {
  launch(swap_kernel<Native<T>>, {dim3(list.tiles), strip_rows}, stream, job, list);
}

template <class T>
void StepKernels<T>::finish(const FactorJob& job, TaskList<FinishTask> list, Stream stream) {
  launch(finish_kernel<Native<T>>, {dim3(list.count), 512}, stream, job, list);
}

#define FROND_INSTANTIATE(T) template struct StepKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
