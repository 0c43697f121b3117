// Substitution in fronts of at most 32 fully summed columns: a warp a front, and a lane a pivot.
#include "gpu/kernels/substitution.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int warps = 4;
constexpr int in_flight = 8;

// Solves with the triangle of pivots, or with its transpose, for the rows that the lanes hold.
template <bool Forward, class S, int Width>
FROND_INLINE void substitute(const SweptFront<S, Width>& front, Row<S, Width>& row) {
  const Index i = lane_id();
  const Index pivots = front.eliminated;
  const S reciprocal = i < pivots ? front.entry(i, i) : S(1);
  row.scale(reciprocal);
  for (Index done = 0; done < pivots; done += in_flight) {
    S factors[in_flight];
#pragma unroll
    for (int t = 0; t < in_flight; ++t) {
      const Index k = Forward ? done + t : pivots - 1 - done - t;
      const bool inside = Forward ? k < pivots && k < i && i < front.summed : i < k;
      factors[t] = inside ? front.entry(max(i, k), min(i, k)) : S(0);
    }
#pragma unroll
    for (int t = 0; t < in_flight; ++t) {
      const Index k = Forward ? done + t : pivots - 1 - done - t;
      if (done + t < pivots) row.subtract(factors[t] * reciprocal, from_lane(row, k));
    }
  }
}

template <class S, int Width>
FROND_INLINE void forward(const SweptFront<S, Width>& front, SharedRows<S, Width> rows) {
  using Vector = Row<S, Width>;
  const Pass& pass = front.pass;
  const Index lane = lane_id();
  const Index number = lane < front.summed ? front.number(lane) : none;
  Vector row = number != none ? pointer<Vector>(pass.rhs)[number] : Vector{};
  for (Index i = lane; i < front.size(); i += warp_size) rows[i] = {};
  __syncwarp();
  for (Index c = front.child_begin; c < front.child_end; ++c) {
    const Front& child = pass.fronts[c];
    const Index* relative = pass.relative + child.boundary_offset;
    const S* updates = pointer<S>(pass.updates) + child.update_offset * Width;
    for (Index k = lane, end = child.boundary * Width; k < end; k += warp_size) {
      rows[front.inherited() + relative[k / Width]].at[k % Width] += updates[k];
    }
    __syncwarp();
  }
  if (number >= front.first) row += rows[front.inherited() + number - front.first];

  substitute<true>(front, row);
  __syncwarp();
  if (number != none) {
    rows[lane] = *reinterpret_cast<Vector*>(front.forward_result(lane, number)) = row;
  }
  __syncwarp();
  for (Index i = front.summed + lane; i < front.size(); i += warp_size) {
    row = rows[i];
#pragma unroll in_flight
    for (Index k = 0; k < front.eliminated; ++k) row.subtract(front.entry(i, k), rows[k]);
    *reinterpret_cast<Vector*>(front.forward_result(i, none)) = row;
  }
}

template <class S, int Width>
FROND_INLINE void backward(const SweptFront<S, Width>& front, SharedRows<S, Width> rows) {
  using Vector = Row<S, Width>;
  Vector* solution = pointer<Vector>(front.pass.solution);
  const Index lane = lane_id();
  const Index pivots = front.eliminated;
  const Index number = lane < pivots ? front.number(lane) : none;
  Vector row = lane < pivots ? front.halfway(lane) : Vector{};
  for (Index i = pivots + lane; i < front.size(); i += warp_size) {
    rows[i] = solution[front.number(i)];
  }
  __syncwarp();

  // Four lanes share a column, so that each reads whole sectors.
  for (Index begin = 0; begin < pivots; begin += warp_size / 4) {
    const Index k = begin + lane / 4;
    Vector sum{};
    if (k < pivots) {
#pragma unroll in_flight
      for (Index i = pivots + lane % 4; i < front.size(); i += 4) {
        sum.subtract(front.entry(i, k), rows[i]);
      }
    }
    sum.sum_quad();
    if (k < pivots && lane % 4 == 0) rows[k] = sum;
  }
  __syncwarp();
  if (lane < pivots) row += rows[lane];

  substitute<false>(front, row);
  if (lane >= pivots) return;
#pragma unroll
  for (S& x : row.at) x = distinct_from_unknown(x);
  solution[number] = row;
}

template <class S, int Width, bool Forward>
__global__ void __launch_bounds__(warps* warp_size) small_kernel(Pass pass, Sweep sweep) {
  const Offset k = grid_thread_id() / warp_size;
  if (k >= sweep.count) return;
  const SweptFront<S, Width> front(pass, sweep.tiles[k].front, Forward);
  const SharedRows<S, Width> all{dynamic_shared<S>()};
  const SharedRows<S, Width> rows{all[warp_id() * sweep.small_rows].at};
  if constexpr (Forward) {
    forward(front, rows);
  } else {
    backward(front, rows);
  }
}

}  // namespace

template <class T>
void sweep_small(const Pass& pass, const Sweep& sweep, Stream stream) {
  using S = Native<T>;
  with_width<T>(pass, [&](auto width) {
    Grid grid = cover(Offset{sweep.count} * warp_size, warps * warp_size);
    grid.shared_bytes = sizeof(S) * SharedRows<S, width()>::pitch * warps * sweep.small_rows;
    launch(sweep.forward ? small_kernel<S, width(), true> : small_kernel<S, width(), false>, grid,
           stream, pass, sweep);
  });
}

#define FROND_INSTANTIATE(T) template void sweep_small<T>(const Pass&, const Sweep&, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
