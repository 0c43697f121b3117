// The residuals of several columns in working precision, with their norms. They go through a copy
// of x that is stored row by row, so that an entry of A reads whole sectors of x.
#include <bit>

#include "gpu/matrix/row_maxima.cuh"
#include "gpu/matrix/row_stream.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int resident_blocks = 3;  // on each multiprocessor; four would spill registers
constexpr int least_width = 4;

// A thread takes so many columns of a row as it sums, and so many rows of a column as it reports.
template <class T>
constexpr int thread_share = is_complex<T> ? 2 : 4;

// Up to `width` columns, which is a power of two.
template <class T>
struct Block {
  static constexpr int tile_size = thread_share<T> * (row_threads + row_threads / least_width);

  int width;
  int columns;

  [[nodiscard]] constexpr Index chunk_rows() const { return thread_share<T> * row_threads / width; }
  // In a tile of shared memory.
  [[nodiscard]] FROND_INLINE int place(Index i, int c) const { return i * (width + 1) + c; }

  // This thread's entries of vectors that are stored by columns.
  [[nodiscard]] FROND_INLINE int column() const { return quotient(thread_id(), column_threads()); }
  [[nodiscard]] FROND_INLINE Index row(int t) const {
    return t * column_threads() + (thread_id() & (column_threads() - 1));
  }
  [[nodiscard]] FROND_INLINE int column_threads() const { return quotient(row_threads, width); }
  // Past the last row or column, they are the last again.
  FROND_INLINE void read(GridColumns<const T> from, Index first, Index count,
                         Native<T> (&entries)[thread_share<T>]) const {
    const T* own = from.data + min(column(), columns - 1) * from.stride + first;
#pragma unroll
    for (int t = 0; t < thread_share<T>; ++t) entries[t] = load(own + min(row(t), count - 1));
  }
};

template <class T>
__global__ void __launch_bounds__(row_threads)
    interleave_kernel(Block<T> block, Index n, GridColumns<const T> x, Native<T>* rows) {
  __shared__ Native<T> tile[Block<T>::tile_size];
  const Index first = blockIdx.x * block.chunk_rows();
  const Index count = min(block.chunk_rows(), n - first);
  Native<T> entries[thread_share<T>];
  block.read(x, first, count, entries);
#pragma unroll
  for (int t = 0; t < thread_share<T>; ++t)
    tile[block.place(block.row(t), block.column())] = entries[t];
  __syncthreads();
  for (int k = thread_id(); k < count * block.width; k += row_threads) {
    rows[Offset{first} * block.width + k] =
        tile[block.place(quotient(k, block.width), k & (block.width - 1))];
  }
}

// A chunk's entries in shared memory, and the sums of its rows. A few lanes sum a row, or a part of
// it where the chunk has few.
template <class T>
class ChunkSums {
  static constexpr int packed = thread_share<T> / 2;
  using Access = Pack<Native<T>, packed>;

 public:
  // Every thread must call it. `x` is the copy.
  FROND_INLINE void multiply(const RowStream<T>& a, Block<T> block, RowChunk chunk, int parts,
                             const Native<T>* x) {
    const int lanes = block.width / thread_share<T>;
    const int member = thread_id() & (lanes - 1);
    const int worker = quotient(thread_id(), lanes);
    const Index i = min(quotient(worker, parts), chunk.count);
    const Index first = chunk.starts[i] - chunk.begin() + (worker & (parts - 1));
    const Index end = chunk.starts[min(i + 1, chunk.count)] - chunk.begin();
    RowSum<T> sums[thread_share<T>] = {};
    for (Offset piece = chunk.begin(); piece < chunk.end(); piece += chunk_entries<T>) {
      const auto count = static_cast<Index>(min(chunk.end() - piece, Offset{chunk_entries<T>}));
      if (piece > chunk.begin()) __syncthreads();
      take(a, piece, count);
      __syncthreads();
      add(sums, {first, min(end, count)}, parts, reinterpret_cast<const Access*>(x) + member,
          lanes);
    }
#pragma unroll
    for (int c = 0; c < thread_share<T>; ++c)
      sums_[block.place(worker, (c / packed * lanes + member) * packed + c % packed)] = sums[c];
  }

  // After a barrier.
  FROND_INLINE RowSum<T> of(Block<T> block, Index i, int parts) const {
    RowSum<T> sum = sums_[block.place(i * parts, block.column())];
    for (int k = 1; k < parts; ++k) sum = sum + sums_[block.place(i * parts + k, block.column())];
    return sum;
  }

 private:
  FROND_INLINE void take(const RowStream<T>& a, Offset begin, Index count) {
    NativeWide<T> values[entries_in_flight<T>];
    Index columns[entries_in_flight<T>];
    a.read(begin, count, values, columns);
#pragma unroll
    for (int t = 0; t < entries_in_flight<T>; ++t) {
      values_[t * row_threads + thread_id()] = values[t];
      columns_[t * row_threads + thread_id()] = columns[t];
    }
  }

  // Every `step`-th entry of `range`, times two packs of x that lie `lanes` apart.
  FROND_INLINE void add(RowSum<T> (&sums)[thread_share<T>], Span range, int step, const Access* x,
                        int lanes) const {
    constexpr int in_flight = 4;
    for (Index first = range.begin; first < range.end; first += in_flight * step) {
      Access unknowns[in_flight][2];
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        const Index k = first + t * step;
        const Access* row = x + Offset{columns_[min(k, range.end - 1)]} * (2 * lanes);
        unknowns[t][0] = read_only_if(k < range.end, row);
        unknowns[t][1] = read_only_if(k < range.end, row + lanes);
      }
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        const NativeWide<T> value = values_[min(first + t * step, range.end - 1)];
#pragma unroll
        for (int c = 0; c < thread_share<T>; ++c) {
          const auto unknown = convert<NativeWide<T>>(unknowns[t][c / packed].at[c % packed]);
          sums[c] = sums[c] + RowSum<T>::of(value * unknown);
        }
      }
    }
  }

  NativeWide<T> values_[chunk_entries<T>];
  Index columns_[chunk_entries<T>];
  RowSum<T> sums_[Block<T>::tile_size];
};

// Merges the norms of a block's threads in shared memory, so that each figure is raised only once.
template <class T>
FROND_INLINE void raise_by_columns(Block<T> block, const ResidualNorms& norms,
                                   ResidualNorms* findings) {
  constexpr int fields = sizeof(ResidualNorms) / sizeof(double);
  __syncthreads();
  dynamic_shared<ResidualNorms>()[thread_id()] = norms;
  __syncthreads();
  if (thread_id() >= block.columns * fields) return;
  const double* own =
      dynamic_shared<double>() + thread_id() / fields * block.column_threads() * fields;
  double largest = 0;
  for (int k = 0; k < block.column_threads(); ++k)
    largest = fmax(largest, own[k * fields + thread_id() % fields]);
  raise_alone(reinterpret_cast<double*>(findings) + thread_id(), largest);
}

template <class T>
__global__ void __launch_bounds__(row_threads, resident_blocks)
    block_residual_kernel(RowStream<T> a, RowTest<T> test, Block<T> block, GridColumns<const T> b,
                          const Native<T>* x, GridColumns<T> r, ResidualNorms* findings) {
  static_assert(sizeof(ChunkSums<T>) >= row_threads * sizeof(ResidualNorms));
  __shared__ double weights[row_threads];
  ChunkSums<T>& sums = *dynamic_shared<ChunkSums<T>>();
  RowMaxima<T> maxima;
  a.for_each_chunk(a.own_rows(), block.chunk_rows(), [&](RowChunk chunk) {
    const T* given = b.data + min(block.column(), block.columns - 1) * b.stride + chunk.first;
    prefetch(given + min(block.row(0) * thread_share<T>, chunk.count - 1));
    const Real<T> norm = test.row_norms[chunk.first + min(thread_id(), chunk.count - 1)];
    const int parts = chunk.workers_for_a_row(block.chunk_rows());
    sums.multiply(a, block, chunk, parts, x);
    Native<T> rhs[thread_share<T>];
    block.read(b, chunk.first, chunk.count, rhs);
    Native<T> unknowns[thread_share<T>];
#pragma unroll
    for (int t = 0; t < thread_share<T>; ++t) {
      const Offset i = chunk.first + min(block.row(t), chunk.count - 1);
      unknowns[t] = read_only(x + i * block.width + block.column());
    }
    if (thread_id() < chunk.count) weights[thread_id()] = 1 / double{norm};
    __syncthreads();
#pragma unroll
    for (int t = 0; t < thread_share<T>; ++t) {
      const Index i = block.row(t);
      if (i >= chunk.count || block.column() >= block.columns) continue;
      const Native<T> left =
          maxima.add(test.tolerance, weights[i], rhs[t], unknowns[t], sums.of(block, i, parts));
      if (r.data != nullptr) store(r.data + block.column() * r.stride + chunk.first + i, left);
    }
  });
  raise_by_columns(block, maxima.norms(), findings);
}

}  // namespace

template <class T>
Offset ResidualKernels<T>::in_blocks(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b,
                                     DenseView<const T> x, DenseView<T> r, ResidualNorms* findings,
                                     Stream stream) {
  // Small shares keep the running blocks to few rows of x, which then stay in the cache.
  constexpr Offset most_work = 1 << 13;
  const std::size_t room = test.room.size() / sizeof(T) / std::max(a.n, 1);
  auto* rows = reinterpret_cast<Native<T>*>(test.room.data());
  for (Offset done = 0;;) {
    const auto left = static_cast<std::size_t>(x.columns() - done);
    const std::size_t width =
        std::min({std::bit_floor(room), std::bit_ceil(left), std::size_t{warp_size}});
    if (width < least_width) return done;
    const Block<T> block{static_cast<int>(width), static_cast<int>(std::min(width, left))};
    const auto from = [&]<class X>(DenseView<X> view) {
      return GridColumns(
          DenseView<X>(view.column(done), view.rows(), block.columns, view.stride()));
    };
    launch(interleave_kernel<T>, {dim3(divide_up(a.n, block.chunk_rows())), row_threads}, stream,
           block, a.n, from(x), rows);
    const RowStream<T> shares(a, resident_blocks, most_work);
    Grid grid = shares.grid();
    grid.shared_bytes = sizeof(ChunkSums<T>);
    launch(block_residual_kernel<T>, grid, stream, shares, test, block, from(b), rows, from(r),
           findings + done);
    done += block.columns;
  }
}

#define FROND_INSTANTIATE(T)                                                            \
  template Offset ResidualKernels<T>::in_blocks(const Csr<T>&, const RowTest<T>&,       \
                                                DenseView<const T>, DenseView<const T>, \
                                                DenseView<T>, ResidualNorms*, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
