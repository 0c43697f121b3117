// Reductions over each row of a sparse matrix, by a few lanes or, for a long row, a thread block.
#pragma once

#include "gpu/matrix/algebra.hpp"
#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {

inline constexpr int row_threads = 256;
// A row that would give each of its lanes more entries than this takes the whole thread block.
inline constexpr Index long_share = 64;

template <class T>
struct DeviceCsr : Csr<T> {
  FROND_INLINE NativeWide<T> value(Offset k) const {
    const Offset source = this->entry ? this->entry[k] : k;
    return conjugate_if(this->conjugated, convert<NativeWide<T>>(load(this->values + source)));
  }

  FROND_INLINE double diagonal_size(Index i) const { return modulus(diagonal(i)); }
  FROND_INLINE NativeWide<T> diagonal(Index i) const {
    Index k = this->offsets[i];
    Index count = this->offsets[i + 1] - k;
    for (; count > 1; count -= count / 2) k += this->columns[k + count / 2] <= i ? count / 2 : 0;
    return count > 0 && this->columns[k] == i ? value(k) : NativeWide<T>(0);
  }
};

template <class T>
struct RowLanes : DeviceCsr<T> {
  // A small matrix leaves most of the device idle, and takes as long as its longest row. So its
  // rows get more lanes, unless so many vectors fill the device.
  explicit RowLanes(const Csr<T>& a, Offset vectors = 1) : DeviceCsr<T>{a} {
    constexpr Offset entries_for_a_lane = 6;
    constexpr Offset idle_threads = 1 << 17;
    while (lanes < warp_size && (entries_for_a_lane * lanes * Offset{a.n} < a.nnz ||
                                 2 * lanes * vectors * a.n <= idle_threads)) {
      lanes *= 2;
    }
  }
  [[nodiscard]] Grid grid(Offset columns = 1) const {
    return cover(Offset{this->n} * lanes, row_threads, columns);
  }

  // The row whose result this thread holds, or `none`.
  FROND_INLINE Index led() const {
    const Offset i = grid_thread_id() / lanes;
    return i < this->n && thread_id() % lanes == 0 ? static_cast<Index>(i) : none;
  }

  // Merges `term(i, k)` over the entries k of this thread's row i. Every thread must call it.
  template <class Term, class Merge>
  FROND_INLINE auto reduce(Term term, Merge merge) const {
    using X = decltype(term(0, 0));
    const auto i = static_cast<Index>(min(grid_thread_id() / lanes, Offset{this->n}));
    const Index begin = this->offsets[i];
    const Index end = i < this->n ? this->offsets[i + 1] : begin;
    const bool waits = end - begin > long_share * lanes;
    const bool all_short = __syncthreads_and(!waits) != 0;
    X result = over(term, merge, i, begin, waits ? begin : end, lanes);
    if (all_short) return result;

    // Shared memory takes no type with an initializer.
    alignas(X) __shared__ std::byte room[row_threads / warp_size * sizeof(X)];
    X* parts = reinterpret_cast<X*>(room);
    __shared__ unsigned long_rows[row_threads / warp_size];  // a bit for the first lane of each
    const unsigned mine = __ballot_sync(all_lanes, waits && thread_id() % lanes == 0);
    if (lane_id() == 0) long_rows[warp_id()] = mine;
    __syncthreads();
    for (int owner = 0; owner < block_warps(); ++owner) {
      for (unsigned left = long_rows[owner]; left != 0; left &= left - 1) {
        const int thread = owner * warp_size + __ffs(static_cast<int>(left)) - 1;
        const Index row = blockIdx.x * (row_threads / lanes) + thread / lanes;
        const X part =
            over(term, merge, row, this->offsets[row], this->offsets[row + 1], row_threads);
        if (lane_id() == 0) parts[warp_id()] = part;
        __syncthreads();
        for (int warp = 0; row == i && warp < block_warps(); ++warp)
          result = merge(result, parts[warp]);
        __syncthreads();
      }
    }
    return result;
  }
  template <class Term>
  FROND_INLINE auto sum(Term term) const {
    return reduce(term, [](auto a, auto b) { return a + b; });
  }
  template <class Term>
  FROND_INLINE double largest(Term term) const {
    return reduce(term, [](double a, double b) { return fmax(a, b); });
  }

  int lanes = 1;  // for each row

 private:
  // By `group` threads together. A warp ends with its own part.
  template <class Term, class Merge>
  static FROND_INLINE auto over(Term term, Merge merge, Index i, Offset begin, Offset end,
                                int group) {
    using X = decltype(term(0, 0));
    X x{};
#pragma unroll(sizeof(X) > 16 ? 1 : 4)
    for (Offset k = begin + thread_id() % group; k < end; k += group) x = merge(x, term(i, k));
    return merge_lanes(x, 1, min(group, warp_size), merge);
  }
};

FROND_INLINE double ratio(double a, double b) {
  return a == 0 ? 0 : a / b;
}

}  // namespace frond::detail::gpu
