// The residual of one column in working precision, with its norms.
#include "gpu/matrix/maxima.cuh"
#include "gpu/matrix/row_maxima.cuh"
#include "gpu/matrix/row_stream.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int resident_blocks = 3;  // on each multiprocessor; four would spill registers

// The terms of `count` entries from `begin` on, as `RowStream::read` deals them.
template <class T>
FROND_INLINE void read_terms(const RowStream<T>& a, const T* x, Offset begin, Index count,
                             NativeWide<T> (&terms)[entries_in_flight<T>]) {
  Index columns[entries_in_flight<T>];
  a.read(begin, count, terms, columns);
  Native<T> unknowns[entries_in_flight<T>];
#pragma unroll
  for (int t = 0; t < entries_in_flight<T>; ++t) unknowns[t] = load(x + columns[t]);
#pragma unroll
  for (int t = 0; t < entries_in_flight<T>; ++t)
    terms[t] = terms[t] * convert<NativeWide<T>>(unknowns[t]);
}

// The sum of a chunk's single row, in thread 0.
template <class T>
FROND_INLINE RowSum<T> sum_of_row(const RowStream<T>& a, const T* x, RowChunk chunk) {
  __shared__ RowSum<T> parts[row_threads / warp_size];
  RowSum<T> sum{};
  for (Offset begin = chunk.begin(); begin < chunk.end(); begin += chunk_entries<T>) {
    const auto count = static_cast<Index>(chunk.end() - begin);
    NativeWide<T> terms[entries_in_flight<T>];
    read_terms(a, x, begin, count, terms);
#pragma unroll
    for (int t = 0; t < entries_in_flight<T>; ++t) {
      if (t * row_threads + thread_id() < count) sum = sum + RowSum<T>::of(terms[t]);
    }
  }
  sum = sum_lanes(sum);
  if (lane_id() == 0) parts[warp_id()] = sum;
  __syncthreads();
  for (int warp = 1; thread_id() == 0 && warp < block_warps(); ++warp) sum = sum + parts[warp];
  return sum;
}

// The terms of a chunk of several rows, in shared memory.
template <class T>
class Terms {
 public:
  FROND_INLINE void read(const RowStream<T>& a, const T* x, RowChunk chunk) {
    if (chunk.begin() == chunk.end()) return;
    NativeWide<T> terms[entries_in_flight<T>];
    read_terms(a, x, chunk.begin(), chunk.end() - chunk.begin(), terms);
#pragma unroll
    for (int t = 0; t < entries_in_flight<T>; ++t)
      at_[place(t * row_threads + thread_id())] = terms[t];
  }

  // The sum of the row of each run of so many `lanes`.
  FROND_INLINE RowSum<T> sum(RowChunk chunk, int lanes) const {
    __syncthreads();
    const Index i = min(quotient(thread_id(), lanes), chunk.count);
    const Index end = chunk.starts[min(i + 1, chunk.count)] - chunk.begin();
    RowSum<T> sum{};
#pragma unroll 4
    for (Index k = chunk.starts[i] - chunk.begin() + (thread_id() & (lanes - 1)); k < end;
         k += lanes)
      sum = sum + RowSum<T>::of(at_[place(k)]);
    return sum_lanes(sum, 1, lanes);
  }

 private:
  // The gaps keep rows of 4, 8 or 16 entries out of one another's banks.
  static constexpr Index place(Index k) {
    return k + (k >> 4);
  }

  NativeWide<T> at_[chunk_entries<T> + chunk_entries<T> / 16];
};

// One column for each row of the grid.
template <class T>
__global__ void __launch_bounds__(row_threads, resident_blocks)
    residual_kernel(RowStream<T> a, RowTest<T> test, GridColumns<const T> b, GridColumns<const T> x,
                    GridColumns<T> r, ResidualNorms* findings) {
  __shared__ Terms<T> terms;
  const Span rows = a.own_rows();
  await_last_kernel();
  RowMaxima<T> maxima;
  a.for_each_chunk(rows, row_threads, [&](RowChunk chunk) {
    const int lanes = min(chunk.workers_for_a_row(row_threads), warp_size);
    const Index i = chunk.first + min(quotient(thread_id(), lanes), chunk.count - 1);
    const bool leads = thread_id() == (i - chunk.first) * lanes;
    RowSum<T> sum;
    if (chunk.count == 1) sum = sum_of_row(a, x.own(), chunk);
    if (chunk.count > 1) terms.read(a, x.own(), chunk);
    const Real<T> norm = test.row_norms[i];
    const Native<T> rhs = load(b.own() + i);
    const Native<T> unknown = load(x.own() + i);
    if (chunk.count > 1) sum = terms.sum(chunk, lanes);
    if (!leads) return;
    const Native<T> left = maxima.add(test.tolerance, 1 / double{norm}, rhs, unknown, sum);
    if (r.data != nullptr) store(r.own() + i, left);
  });
  raise_fields(findings[blockIdx.y], maxima.norms());
}

}  // namespace

template <class T>
void ResidualKernels<T>::by_columns(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b,
                                    DenseView<const T> x, DenseView<T> r, ResidualNorms* findings,
                                    Stream stream) {
  constexpr Offset most_work = 1 << 16;
  const RowStream<T> rows(a, resident_blocks, most_work);
  Grid grid = rows.grid(x.columns());
  grid.early = true;
  launch(residual_kernel<T>, grid, stream, rows, test, GridColumns(b), GridColumns(x),
         GridColumns(r), findings);
}

#define FROND_INSTANTIATE(T)                                                           \
  template void ResidualKernels<T>::by_columns(const Csr<T>&, const RowTest<T>&,       \
                                               DenseView<const T>, DenseView<const T>, \
                                               DenseView<T>, ResidualNorms*, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
