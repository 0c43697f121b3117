// Thread blocks that take equal shares of a sparse matrix, and go through them in chunks of whole
// rows (Greathouse and Daga, 2014). A chunk's entries lie side by side, so they are read in full
// lines with many loads in flight, whatever the lengths of the rows.
#pragma once

#include "gpu/matrix/rows.cuh"
#include "gpu/runtime/loads.cuh"

namespace frond::detail::gpu {

template <class T>
inline constexpr int entries_in_flight = is_complex<T> ? 4 : 8;  // for each thread
template <class T>
inline constexpr int chunk_entries = row_threads* entries_in_flight<T>;

// By a power of two.
FROND_INLINE int quotient(int x, int divisor) {
  return x >> (__ffs(divisor) - 1);
}

// Neighbouring rows. Only a single row can have more entries than a chunk is allowed.
struct RowChunk {
  Index first;
  Index count;
  const Index* starts;  // of each row's entries, and their end, in shared memory

  [[nodiscard]] FROND_INLINE Index begin() const { return starts[0]; }
  [[nodiscard]] FROND_INLINE Index end() const { return starts[count]; }
  // How many of `workers` share each row: a power of two.
  [[nodiscard]] FROND_INLINE int workers_for_a_row(int workers) const {
    return max(1, workers >> (32 - __clz(count - 1)));
  }
};

template <class T>
class RowStream : public DeviceCsr<T> {
 public:
  // The grid fills the device a whole number of times, unless the matrix is small. A block gets at
  // most about `most_work` entries.
  RowStream(const Csr<T>& a, int resident_blocks, Offset most_work) : DeviceCsr<T>{a} {
    constexpr Offset least_work = 512;
    const Offset work = a.nnz + row_work * a.n;
    const Offset wave = Offset{resident_blocks} * multiprocessor_count();
    blocks_ = std::min(divide_up(work, least_work), round_up(divide_up(work, most_work), wave));
    share_ = divide_up(work, std::max<Offset>(blocks_, 1));
  }
  [[nodiscard]] Grid grid(Offset columns = 1) const {
    return {dim3(blocks_, columns), row_threads};
  }

  // This block's rows. It reads only the pattern. Every thread must call it, and `for_each_chunk`.
  FROND_INLINE Span own_rows() const {
    __shared__ Index bounds[2];
    if (warp_id() < 2) {
      const Index bound = rows_before((blockIdx.x + warp_id()) * share_);
      if (lane_id() == 0) bounds[warp_id()] = bound;
    }
    __syncthreads();
    return {bounds[0], bounds[1]};
  }

  // This thread's part of `count` entries from `begin` on. Past them, it is the last again.
  FROND_INLINE void read(Offset begin, Index count, NativeWide<T> (&values)[entries_in_flight<T>],
                         Index (&columns)[entries_in_flight<T>]) const {
    Index sources[entries_in_flight<T>];
#pragma unroll
    for (int t = 0; t < entries_in_flight<T>; ++t) {
      sources[t] = static_cast<Index>(begin + min(t * row_threads + thread_id(), count - 1));
      columns[t] = read_only(this->columns + sources[t]);
    }
    if (this->entry != nullptr) {
#pragma unroll
      for (Index& source : sources) source = read_only(this->entry + source);
    }
#pragma unroll
    for (int t = 0; t < entries_in_flight<T>; ++t) {
      values[t] =
          conjugate_if(this->conjugated, convert<NativeWide<T>>(load(this->values + sources[t])));
    }
  }

  // A barrier stands before each call of `visit(chunk)`. `most_rows` is at most `row_threads`.
  template <class Visit>
  FROND_INLINE void for_each_chunk(Span rows, Index most_rows, Visit visit) const {
    __shared__ Index starts[row_threads + 1];
    const auto end_after = [&](Index row) {
      return this->offsets[min(Offset{row} + thread_id() + 1, Offset{rows.end})];
    };
    Index begin = this->offsets[rows.begin];
    Index end = end_after(rows.begin);
    for (Index row = rows.begin; row < rows.end;) {
      __syncthreads();
      starts[thread_id() + 1] = end;
      if (thread_id() == 0) starts[0] = begin;
      __syncthreads();
      Index count = min(most_rows, rows.end - row);
      if (starts[count] - begin > chunk_entries<T>)
        count = max(1, count_below(starts + 1, count, begin + chunk_entries<T> + 1));
      begin = starts[count];
      end = end_after(row + count);
      if (row + count < rows.end) prefetch_chunk(begin);
      visit(RowChunk{row, count, starts});
      row += count;
    }
  }

 private:
  static constexpr Offset row_work = 3;  // a row's vectors are as many bytes as so many entries

  FROND_INLINE void prefetch_chunk(Index begin) const {
    const auto share = [&]<class X>(const X* array) {
      const Index k = thread_id() * (128 / sizeof(X));
      if (k < min(chunk_entries<T>, this->nnz - begin)) prefetch(array + begin + k);
    };
    share(this->columns);
    this->entry != nullptr ? share(this->entry) : share(this->values);
  }

  // How many rows start before so much work is done, by a search in which each lane makes a probe.
  FROND_INLINE Index rows_before(Offset work) const {
    Index low = 0;
    for (Index count = this->n; count > 0;) {
      const Index step = (count - 1) / warp_size + 1;
      const Offset i = low + Offset{lane_id() + 1} * step - 1;
      const bool below = i < low + count && this->offsets[i] + row_work * i < work;
      const Index skipped = __popc(__ballot_sync(all_lanes, below)) * step;
      low += skipped;
      count = min(step - 1, count - skipped);
    }
    return low;
  }

  Offset blocks_;
  Offset share_;
};

}  // namespace frond::detail::gpu
