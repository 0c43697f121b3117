// Substitution in fronts of any size. A thread block computes 64 entries of z or x: it takes up the
// entries that they depend on as soon as those appear, and then solves with a small triangle. So a
// whole run of levels is one launch, and the factors stream in while the chain of triangles runs.
//
// Blocks draw their tiles from a counter, and wait only for earlier tiles, which have all started.
#include "gpu/kernels/substitution.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 4 * tile_size;  // four share each entry
constexpr int share = tile_size / 4;

template <class S, int Width>
struct TileMemory {
  alignas(16) S rows[2][tile_size * SharedRows<S, Width>::pitch];
  S triangle[tile_size * (tile_size + 1) / 2];  // by rows
  Index numbers[tile_size];
  SolveTile tile;
};

template <class S, int Width, bool Forward>
class Tile {
  using Vector = Row<S, Width>;

 public:
  FROND_INLINE Tile(const Pass& pass, TileMemory<S, Width>& memory)
      : front_(pass, memory.tile.front, Forward),
        memory_(memory),
        begin_(memory.tile.block * tile_size),
        count_(min(Index{tile_size}, (Forward ? front_.size() : front_.eliminated) - begin_)),
        pivots_(min(Index{tile_size}, front_.eliminated - begin_)) {}

  FROND_INLINE void solve(Index front_end) {
    const Index number = mine() < count_ ? front_.number(begin_ + mine()) : none;
    if (part() == 0) memory_.numbers[mine()] = number;
    if (pivots_ > 0) read_triangle();
    if constexpr (Forward) {
      gather(number, front_end);
      const Index end = min(begin_, front_.eliminated);
      for (Index block = 0; block < end; block += tile_size) subtract(block, 0, end);
    } else {
      if (part() == 0 && number != none) sum_ = front_.halfway(begin_ + mine());
      const Index start = begin_ + count_;
      for (Index block = (front_.size() - 1) / tile_size * tile_size;
           start < min(block + tile_size, front_.size()); block -= tile_size) {
        subtract(block, start, front_.size());
      }
    }

    const SharedRows<S, Width> rows = next_rows();
    sum_.sum_quad();
    if (part() == 0) rows[mine()] = sum_;
    __syncthreads();
    if (pivots_ > 0) {
      if (warp_id() < Width) substitute(rows, warp_id());
      __syncthreads();
    }
    write(rows);
  }

 private:
  static FROND_INLINE Index mine() { return thread_id() / 4; }
  static FROND_INLINE Index part() { return thread_id() % 4; }

  // The two buffers take turns, so that filling one needs no barrier before it.
  FROND_INLINE SharedRows<S, Width> next_rows() { return {memory_.rows[turn_ ^= 1]}; }
  FROND_INLINE S& triangle(Index i, Index k) const { return memory_.triangle[i * (i + 1) / 2 + k]; }

  FROND_INLINE void read_triangle() const {
    const Index i = thread_id() % tile_size;
#pragma unroll
    for (int t = 0; t < share; ++t) {
      const Index k = 4 * t + thread_id() / tile_size;
      if (k > i) continue;
      triangle(i, k) =
          i < count_ && k < pivots_ ? front_.entry(begin_ + i, begin_ + k) : S(i == k ? 1 : 0);
    }
  }

  // Starts the sum with y and the children's updates.
  FROND_INLINE void gather(Index number, Index front_end) {
    const Pass& pass = front_.pass;
    const Index place = number == none ? none : front_.planned_place(begin_ + mine(), number);
    for (Index c = front_.child_begin + part(); c < front_.child_end && number != none; c += 4) {
      const Front child = pass.fronts[c];
      const Index* relative = pass.relative + child.boundary_offset;
      const Index k = count_below(relative, child.boundary, place);
      const bool found = k < child.boundary && relative[k] == place;
      if (c < front_end) {
        const volatile unsigned& finished = pass.counters[c];
        while (finished * tile_size < child.size()) {
        }
        __threadfence();
      }
      if (found) sum_ += pointer<Vector>(pass.updates)[child.update_offset + k];
    }
    __syncwarp();
    if (part() == 0 && number != none && begin_ + mine() < front_.summed) {
      sum_ += pointer<Vector>(pass.rhs)[number];
    }
  }

  // Takes up the known entries that lie in both [block, block + 64) and [start, end).
  FROND_INLINE void subtract(Index block, Index start, Index end) {
    S factors[share];
#pragma unroll
    for (int t = 0; t < share; ++t) {
      const Index k = block + 4 * t + part();
      const Index i = begin_ + mine();
      factors[t] = mine() < count_ && k >= start && k < end
                       ? front_.entry(Forward ? i : k, Forward ? k : i)
                       : S(0);
    }
    const SharedRows<S, Width> known = next_rows();
    const S* source = pointer<S>(Forward ? front_.pass.halfway : front_.pass.solution);
    for (Index item = thread_id(); item < tile_size * Width; item += threads) {
      const Index k = block + item / Width;
      known[item / Width].at[item % Width] =
          k >= start && k < end ? await(source + Offset{front_.number(k)} * Width + item % Width)
                                : S(0);
    }
    __syncthreads();
#pragma unroll
    for (int t = 0; t < share; ++t) sum_.subtract(factors[t], known[4 * t + part()]);
  }

  // A warp solves for one right-hand side, with two rows in each lane.
  FROND_INLINE void substitute(SharedRows<S, Width> rows, int c) const {
    S reciprocals[2];
    S x[2];
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const Index i = h * warp_size + lane_id();
      reciprocals[h] = triangle(i, i);
      x[h] = rows[i].at[c] * reciprocals[h];
    }
#pragma unroll
    for (int step = 0; step < tile_size; ++step) {
      const Index k = Forward ? step : tile_size - 1 - step;
      if (k / 16 * 16 >= pivots_) continue;
      const S known = from_lane(x[k / warp_size], k % warp_size);
#pragma unroll
      for (int h = Forward ? k / warp_size : 0; h <= (Forward ? 1 : k / warp_size); ++h) {
        const Index i = h * warp_size + lane_id();
        const S factor = (Forward ? i > k : i < k) ? triangle(max(i, k), min(i, k)) : S(0);
        x[h] = minus_product(x[h], factor * reciprocals[h], known);
      }
    }
#pragma unroll
    for (int h = 0; h < 2; ++h) rows[h * warp_size + lane_id()].at[c] = x[h];
  }

  FROND_INLINE void write(SharedRows<S, Width> rows) const {
    for (Index item = thread_id(); item < count_ * Width; item += threads) {
      const Index i = item / Width;
      const Index number = memory_.numbers[i];
      S* target = Forward ? front_.forward_result(begin_ + i, number)
                          : pointer<S>(front_.pass.solution) + Offset{number} * Width;
      publish(target + item % Width, rows[i].at[item % Width]);
    }
    if (!Forward) return;
    __syncthreads();
    if (thread_id() != 0) return;
    __threadfence();
    atomicAdd(front_.pass.counters + memory_.tile.front, 1U);
  }

  SweptFront<S, Width> front_;
  TileMemory<S, Width>& memory_;
  Index begin_;
  Index count_;
  Index pivots_;  // among the tile's entries, if positive
  int turn_ = 0;
  Vector sum_{};
};

template <class S, int Width, bool Forward>
__global__ void __launch_bounds__(threads, sizeof(S) * Width > 8 ? 2 : 4)
    tile_kernel(Pass pass, Sweep sweep) {
  __shared__ TileMemory<S, Width> memory;
  if (thread_id() == 0) memory.tile = sweep.tiles[atomicAdd(pass.counters + sweep.counter, 1U)];
  __syncthreads();
  Tile<S, Width, Forward>(pass, memory).solve(sweep.front_end);
}

}  // namespace

template <class T>
void sweep_tiles(const Pass& pass, const Sweep& sweep, Stream stream) {
  using S = Native<T>;
  with_width<T>(pass, [&](auto width) {
    launch(sweep.forward ? tile_kernel<S, width(), true> : tile_kernel<S, width(), false>,
           {dim3(sweep.count), threads}, stream, pass, sweep);
  });
}

#define FROND_INSTANTIATE(T) template void sweep_tiles<T>(const Pass&, const Sweep&, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
