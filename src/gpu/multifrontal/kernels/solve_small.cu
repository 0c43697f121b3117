// Substitution in fronts with one diagonal block, of which each takes a warp or a part of one.
#include "gpu/multifrontal/kernels/small_group.cuh"
#include "gpu/multifrontal/kernels/small_vector.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 2 * warp_size;
constexpr int group_warps = 4;
constexpr int tiny_lanes = warp_size / tiny_fronts_in_a_warp;
static_assert(tiny_pivots <= 2 * tiny_lanes && tiny_rows <= 4 * tiny_lanes);

// Forward, 12 was up to 9% slower on the 2D problems; backward, 16 spills registers.
template <class S, bool Forward, int Lanes>
inline constexpr int resident_blocks = (Lanes < warp_size ? 10
                                        : Forward         ? 16
                                                          : 12) -
                                       (sizeof(S) > 8 ? (Lanes < warp_size ? 2 : 4) : 0);

template <bool Forward>
FROND_INLINE Index place_in(SolveTiles fronts, Index k) {
  return Forward ? k : fronts.count - 1 - k;
}

template <class S, bool Forward, int Lanes>
__global__ void __launch_bounds__(threads, resident_blocks<S, Forward, Lanes>)
    small_vector_kernel(SolveJob pass, SolveTiles fronts, bool first) {
  constexpr int together = threads / Lanes;
  begin_launch(first);
  if (fronts.count == 0) return;
  const Index ticket =
      take_ticket<Forward>(pass, Lanes == warp_size ? Launch::small : Launch::tiny, [&] {
        prefetch_front<Lanes>(
            pass, fronts, place_in<Forward>(fronts, blockIdx.x * together + thread_id() / Lanes));
      });
  Index k = ticket * together + thread_id() / Lanes;
  // The shuffle shows the compiler that the lanes share a front, which then takes few registers.
  if constexpr (Lanes == warp_size) k = from_lane(k, 0);
  if (k >= fronts.count) return;
  const SmallVectorSolve<S, Forward, Lanes> front(pass, fronts.tiles[place_in<Forward>(fronts, k)]);
  front.prefetch();
  front.solve();
  end_launch(first);
}

template <class S, bool Forward>
__global__ void __launch_bounds__(group_warps* warp_size, sizeof(S) > 8 ? 5 : 7)
    small_group_kernel(SolveJob pass, SolveTiles fronts) {
  const unsigned groups = pass.width / group_width;
  begin_launch(Forward);
  if (fronts.count == 0) return;
  const unsigned ticket = take_ticket<Forward>(pass, Launch::small, [&] {
    prefetch_front(pass, fronts,
                   place_in<Forward>(fronts, (blockIdx.x * group_warps + warp_id()) / groups));
  });
  const unsigned item = from_lane(ticket * group_warps + warp_id(), 0);
  if (const Index k = item / groups; k < fronts.count) {
    const SolveTile tile = fronts.tiles[place_in<Forward>(fronts, k)];
    if (!tile.is_padding())
      SmallGroupSolve<S, Forward>(pass, tile, item % groups * group_width).solve();
  }
  end_launch(Forward);
}

template <class S, bool Forward>
void sweep(const SolveJob& pass, SolveTiles fronts, Index tiny_count, Stream stream) {
  if (pass.width > 1) {
    const Offset items = Offset{fronts.count} * (pass.width / group_width);
    const Grid grid{dim3(std::max<Offset>(divide_up(items, group_warps), Forward)),
                    group_warps * warp_size,
                    sizeof(S) * group_warps * SmallGroupSolve<S, Forward>::buffer_size, true};
    return launch(small_group_kernel<S, Forward>, grid, stream, pass, fronts);
  }
  const auto grid_for = [](Offset lanes, bool first) {
    return Grid{dim3(std::max<Offset>(divide_up(lanes, threads), first)), threads, 0, true};
  };
  const auto sweep_tiny = [&] {
    launch(small_vector_kernel<S, Forward, tiny_lanes>,
           grid_for(Offset{tiny_count} * tiny_lanes, false), stream, pass,
           SolveTiles{fronts.tiles, tiny_count}, Forward);
  };
  const SolveTiles rest{fronts.tiles + tiny_count, fronts.count - tiny_count};
  const bool first = Forward && tiny_count == 0;
  if (Forward) sweep_tiny();
  launch(small_vector_kernel<S, Forward, warp_size>,
         grid_for(Offset{rest.count} * warp_size, first), stream, pass, rest, first);
  if (!Forward) sweep_tiny();
}

}  // namespace

template <class T>
void SolveKernels<T>::sweep_small(const SolveJob& pass, bool forward, SolveTiles fronts,
                                  Index tiny_count, Stream stream) {
  (forward ? sweep<Native<T>, true> : sweep<Native<T>, false>)(pass, fronts, tiny_count, stream);
}

#define FROND_INSTANTIATE(T) \
  template void SolveKernels<T>::sweep_small(const SolveJob&, bool, SolveTiles, Index, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
