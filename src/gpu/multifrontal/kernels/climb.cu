// A thread block factors a front, and then its ancestors for as long as it is the last of their
// children to finish. See schedule/climb_plan.hpp.
#include "gpu/multifrontal/kernels/pivot_counts.cuh"
#include "gpu/multifrontal/kernels/square_assembly.cuh"
#include "gpu/multifrontal/kernels/square_results.cuh"
#include "gpu/runtime/backlog.cuh"

namespace frond::detail::gpu {
namespace {

// What the threads of a block share about its fronts.
struct ClimbState {
  ClimbFront planned[2];  // the present front and its parent, in turn
  Input input;
  Address factors;  // of the present front if it has grown, and its square if that is too large
  Address square;
  Index last_eliminated;  // by the present front, in the last climb
  Index inherited;        // by the next front, or `none` if that falls to another block

  static FROND_INLINE ClimbState& shared() {
    alignas(ClimbState) __shared__ std::byte room[sizeof(ClimbState)];
    return *reinterpret_cast<ClimbState*>(room);
  }
};

FROND_INLINE ClimbTally& tally_of(const ClimbJob& job) {
  return *static_cast<ClimbTally*>(job.tally);
}

// Records are copied a word to a thread.
template <class Record>
inline constexpr int words_in = sizeof(Record) / sizeof(int);
template <class Record>
FROND_INLINE auto& word_of(Record& record, int k) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<Record>, const int, int>*>(&record)[k];
}

// How many pivots a front inherits, or `none` until all its children have arrived.
FROND_INLINE Index inheritance(const Front& front, unsigned long long arrivals) {
  const bool complete = static_cast<Index>(arrivals) == front.child_end - front.child_begin;
  return complete ? static_cast<Index>(arrivals >> 32) : none;
}

template <class S, bool Lu>
FROND_INLINE FactorLayout factor_layout(const ClimbJob& job) {
  return {Lu, !Lu && !job.cholesky, sizeof(S)};
}

// For the factors of a front that has grown, and for a square of so many bytes.
template <class S, bool Lu>
FROND_INLINE bool take_spare(const ClimbJob& job, Front front, Index summed, Offset square_bytes) {
  ClimbState& state = ClimbState::shared();
  bool fits = true;
  if (thread_id() == 0) {
    front.summed = summed;
    Cursor measure;
    if (summed > front.own) factor_layout<S, Lu>(job).place(front, measure);
    const Address square = measure.take(square_bytes, cache_line);
    const unsigned long long bytes = round_up(measure.measured(), cache_line);
    const unsigned long long before = atomicAdd(&tally_of(job).spare_taken, bytes);
    fits = before + bytes <= job.spare_bytes;
    state.factors = job.spare + before;
    state.square = state.factors + square;
  }
  return __syncthreads_and(fits) != 0;
}

// Returns the assembled square, which has no data if the climb must stop.
template <class S, bool Lu>
FROND_INLINE Square<S> assemble(const ClimbJob& job, Index f, int turn) {
  ClimbState& state = ClimbState::shared();
  const ClimbFront& planned = state.planned[turn];
  const Index summed = planned.front.own + state.inherited;
  const Index size = summed + planned.front.boundary;
  if (size > job.most_rows) {
    tally_of(job).outgrown = 1;
    return {};
  }
  // These loads are not needed until the front is assembled.
  constexpr int words = words_in<ClimbFront>;
  const Index parent = planned.front.parent;
  int word = 0;
  if (thread_id() < words && parent != none) word = word_of(job.planned[parent], thread_id());
  if (thread_id() == words) word = job.fronts[f].eliminated;

  const SquareLayout layout(size, summed, sizeof(S));
  const bool in_spare = layout.bytes > job.shared_bytes;
  if ((in_spare || summed > planned.front.own) &&
      !take_spare<S, Lu>(job, planned.front, summed, in_spare ? layout.bytes : 0)) {
    return {};
  }
  S* memory = in_spare ? reinterpret_cast<S*>(state.square) : dynamic_shared<S>();
  const Square<S> square{{memory, layout.stride}, size, summed};
  SquareAssembly<S, Lu>(job, state.input, planned, square).run();
  if (thread_id() < words) word_of(state.planned[turn ^ 1], thread_id()) = word;
  if (thread_id() == words) state.last_eliminated = word;
  return square;
}

// Counts the front in at its parent. The last thread does so, since its warp has least to write.
FROND_INLINE void hand_over(const ClimbJob& job, int turn, Index delayed) {
  __syncthreads();
  if (thread_id() != block_threads() - 1) return;
  ClimbState& state = ClimbState::shared();
  const ClimbFront& planned = state.planned[turn];
  const ClimbFront& parent = state.planned[turn ^ 1];
  state.inherited = none;
  if (planned.front.parent == none) return;
  const bool same_stage = parent.stage == planned.stage;
  unsigned long long* counter = pointer<unsigned long long>(job.arrivals) + planned.front.parent;
  unsigned long long arrivals = static_cast<unsigned long long>(delayed) << 32 | 1;
  const bool only_child = parent.front.child_end - parent.front.child_begin == 1;
  if (!same_stage || !only_child) arrivals += add_in_turn(counter, arrivals);
  if (!same_stage) return;
  state.inherited = inheritance(parent.front, arrivals);
  if (state.inherited != none) *counter = 0;
}

template <class T, bool Lu>
FROND_INLINE void finish(const ClimbJob& job, Index f, int turn, Square<Native<T>> square,
                         Index pivots) {
  using S = Native<T>;
  ClimbState& state = ClimbState::shared();
  const SquarePanel<S> panel = panel_of(square, job);
  const ClimbFront planned = state.planned[turn];
  write_contribution<Lu>(planned, panel, pointer<S>(job.contributions));
  // The parent needs the factors only for their delayed columns.
  if (pivots == square.summed) hand_over(job, turn, 0);

  Front front = planned.front;
  front.summed = square.summed;
  front.eliminated = pivots;
  Cursor cursor{front.summed > front.own ? state.factors : job.factors + planned.front.lower};
  factor_layout<S, Lu>(job).place(front, cursor);
  if (thread_id() == 0) {
    job.factored[f] = front;
    job.eliminated[f] = pivots;
    if (pivots != state.last_eliminated) tally_of(job).deviated = 1;
  }
  write_factors<Lu>(front, panel);
  if (warp_id() == block_warps() / 2) {
    PivotCounts counts;
    for (Index k = lane_id(); k < pivots; k += warp_size) {
      counts.add(inverse_in<NativeWide<T>>(panel.inverse_d, k, job.hermitian), job.tally);
    }
    counts.report(job.tally);
  }
  if (pivots < square.summed) hand_over(job, turn, square.summed - pivots);
}

// Returns false if the climb must stop.
template <class T, bool Lu>
FROND_INLINE bool factor(const ClimbJob& job, Index f, int turn) {
  using S = Native<T>;
  ClimbState& state = ClimbState::shared();
  const Square<S> square = assemble<S, Lu>(job, f, turn);
  if (square.a.data == nullptr) return false;
  const Index pivots = eliminate<S, Lu>(square, job);
  if (pivots == none) {
    tally_of(job).not_finite = 1;
    return false;
  }
  if (!Lu && job.cholesky && pivots < square.summed) {
    if (thread_id() != 0) return false;
    panel_of(square, job).report_shortfall(state.planned[turn].front.first, pivots);
    return false;
  }
  finish<T, Lu>(job, f, turn, square.afresh(), pivots);
  return true;
}

template <class T, bool Lu>
__global__ void __launch_bounds__(most_square_warps* warp_size, 1)
    climb_kernel(const __grid_constant__ ClimbJob job, const Index* starts) {
  ClimbState& state = ClimbState::shared();
  Index f = starts[blockIdx.x];
  const bool breached =
      job.condition.value != nullptr && *job.condition.value > job.condition.bound;
  unsigned long long arrivals = 0;
  if (thread_id() < words_in<ClimbFront>) {
    word_of(state.planned[0], thread_id()) = word_of(job.planned[f], thread_id());
  }
  if (thread_id() == block_threads() - 1) {
    state.input = {job.values, job.input->row_scale, job.input->column_scale};
    set_rules<Native<T>>(job);
    exchange(arrivals, pointer<unsigned long long>(job.arrivals)[f]);
  }
  __syncthreads();
  if (breached) {
    job.tally->not_finite = job.tally->deviated = 1;
    return;
  }
  // Children are missing only if they have stopped the climb.
  if (thread_id() == block_threads() - 1) {
    state.inherited = inheritance(state.planned[0].front, arrivals);
  }
  __syncthreads();
  for (int turn = 0; state.inherited != none; turn ^= 1) {
    if (!factor<T, Lu>(job, f, turn)) {
      job.tally->deviated = 1;
      return;
    }
    f = state.planned[turn].front.parent;
    __syncthreads();
  }
}

template <class T>
auto kernel_for(bool lu) {
  return lu ? climb_kernel<T, true> : climb_kernel<T, false>;
}

}  // namespace

template <class T>
Offset ClimbKernels<T>::prepare(bool lu) {
  int device = 0;
  int most = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel_for<T>(lu)));
  most -= static_cast<int>(attributes.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel_for<T>(lu), cudaFuncAttributeMaxDynamicSharedMemorySize, most));
  return most;
}

template <class T>
void ClimbKernels<T>::climb(ClimbJob job, const Index* starts, const ClimbStage& stage,
                            Stream stream) {
  job.shared_bytes = stage.shared_bytes;
  const Grid grid{dim3(stage.starts.size()), stage.threads, std::size_t(stage.shared_bytes)};
  starts += stage.starts.begin;
  if (try_to_hold(kernel_for<T>(job.lu), grid, stream, job, starts)) return;
  // `launch` would lower the limit on shared memory that `prepare` has set.
  const cudaLaunchConfig_t config{
      grid.blocks, dim3(grid.threads), grid.shared_bytes, stream, nullptr, 0};
  check(cudaLaunchKernelEx(&config, kernel_for<T>(job.lu), job, starts));
}

#define FROND_INSTANTIATE(T) template struct ClimbKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
