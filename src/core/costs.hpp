// The constants of the cost models. Every automatic choice is made from these and never from a
// timing, so that results repeat. They lie in the lowest layer because every layer above plans.
#pragma once

#include <array>

#include "core/types.hpp"

namespace frond::detail::cost {

// ---- The choice of an ordering (symbolic/ordering/automatic.cpp), in nanoseconds.

struct FactorRates {
  double per_flop;
  double per_entry;
  double per_dependent_pivot;
};
// One core at 25 Gflop/s; a data-centre GPU at 30 Tflop/s, where a dense Cholesky factorization of
// order 1024 takes half a millisecond.
inline constexpr FactorRates ordering_for_a_core{0.04, 4, 0};
inline constexpr FactorRates ordering_for_a_gpu{3e-5, 0.03, 500};

// Typical of meshes: AMD's flops over dissection's, and the part of the time that dissection saves.
inline constexpr double amd_flop_ratio = 2.5;
inline constexpr double dissection_saving = 0.4;
// Trying AMD first risks paying for both, so its time counts this much more.
inline constexpr double risk_of_both = 1.5;

// From this weight of the flops, counting them exactly is cheap beside the factorizations.
inline constexpr double many_factorizations = 32;

// At efforts 1 to 3, on unstructured meshes: the time of a dissection, and the flops of its factor.
inline constexpr std::array<double, 4> time_at_effort{0, 1, 2.5, 14};
inline constexpr std::array<double, 4> flops_at_effort{0, 1, 0.95, 0.92};

// ---- The merging of fronts (symbolic/tree/amalgamation.cpp), in nanoseconds.

struct FrontRates {
  double per_front;
  double per_row;           // index work, and gathering and scattering in solves
  double per_contribution;  // an entry written by the child and added by the parent
  double per_factor_entry;  // cleared, stored, and read by the solves
  double per_flop;
};
// Factors of 2.5 in the first three moved the mean time of twelve matrices by 5% at most. The
// fourth is twice what a refactorization pays, since the first also pays for fresh pages.
inline constexpr FrontRates merging_for_a_core{250, 8, 0.8, 8, 0.04};
// Set to give the bottom fronts of a mesh 16 to 32 columns, which fills one step of a thread block.
inline constexpr FrontRates merging_for_a_gpu{600, 10, 1.5, 3, 0.006};

// ---- The choice of blocks and of fronts (numeric/blocks/elimination_time.cpp), in nanoseconds.
// Round figures from public matrices on both sides of each choice.

struct EliminationRates {
  double fixed;
  double per_pivot;
  double per_entry;
  double per_flop;
};
inline constexpr EliminationRates without_fronts{0, 15, 2, 0.45};
inline constexpr EliminationRates fronts_on_a_core{5e3, 80, 3, 0.04};
inline constexpr EliminationRates fronts_on_a_gpu{3e5, 2, 0.03, 3e-5};
inline constexpr double front_time_for_a_thread = 1e6;  // of work, for one more to help
inline constexpr double device_time_per_block_level = 3e3;

inline constexpr double planning_time_per_row = 250;
inline constexpr double planning_time_per_entry = 50;
inline constexpr double markowitz_time_per_flop = 10;
// Markowitz's rule may take the time of the fronts that it could spare, divided by this.
inline constexpr double markowitz_gain = 4;
// Below this, minimum degree is quick even on a pattern that fills completely.
inline constexpr Index least_rows_for_markowitz_first = 20'000;

// ---- The sharing of fronts among the host's threads (numeric/multifrontal), in nanoseconds.

constexpr double core_factor_time(double own, double boundary) {
  const double size = own + boundary;
  return 100 + 40 * own + 0.4 * size * size + 0.03 * own * (own * own / 3 + boundary * size);
}
// For one right-hand side.
constexpr double core_solve_time(double own, double boundary) {
  return 40 + 6 * own + 2 * boundary + 0.6 * own * (own / 2 + boundary);
}
// So much work pays for waking one more thread.
inline constexpr double time_per_thread = 40e3;
// In a solve shorter than this, a second core gained little or lost.
inline constexpr double least_solve_time_for_a_team = 200e3;

// ---- The choice of a device, and the host's share under `hybrid` (solver/planning), in seconds.
// They match bench_placement on an H200 with 16 Xeon cores, most closely where the two cross.

// Of a factorization in double precision.
struct Rates {
  double per_flop;
  double per_entry;  // of the factors, for the extend-add
  double per_front;
};
inline constexpr Rates core_rates{1 / 45e9, 5e-9, 0.5e-6};
inline constexpr double speedup_exponent = 0.5;     // p threads are p to this power times as quick
inline constexpr double seconds_per_thread = 2e-3;  // of work, for one more thread to help

inline constexpr Rates device_rates{1 / 40e12, 0.03e-9, 0.05e-6};
inline constexpr double device_fixed_seconds = 0.3e-3;
inline constexpr double device_seconds_per_level = 25e-6;     // the mean over a tree
inline constexpr double device_seconds_per_low_level = 8e-6;  // of a level that is one launch
inline constexpr double device_seconds_per_column = 0.45e-6;  // on the critical path

inline constexpr double handover_seconds = 0.15e-3;  // to start the host and to wait for it
inline constexpr double handover_seconds_per_byte = 1 / 4e9;  // to pack factors and send them
// The host gets a share only for a predicted gain of this part of the time, since models err.
inline constexpr double least_hybrid_gain = 0.05;

// To pin host memory and to copy factors there. It is an estimate, from a bus of 25 GB/s and pages
// that are pinned at a tenth of that.
inline constexpr double spill_seconds_per_byte = 1 / 2e9;

// A matrix with fewer entries is not ordered for a GPU.
inline constexpr Index least_nnz_for_gpu = 20'000;

// Nor is a smaller one analysed there, since 16 cores are then as quick as its launches.
inline constexpr Index least_rows_planned_on_device = 32'768;

// ---- The progress of a GPU (gpu/multifrontal): a tiny front takes as long as so many flops.

inline constexpr double device_flops_per_front = 1e6;

// ---- Incomplete factors on a GPU (solver/incomplete), in seconds on an H100, for both triangles.

inline constexpr double substitution_level_seconds = 1.6e-6;
inline constexpr double product_launch_seconds = 6e-6;
inline constexpr double product_entry_seconds = 5e-12;
// Below this, the launches of one iteration take longer than the host's whole iteration.
inline constexpr Index least_incomplete_entries_for_gpu = 200'000;

// The series takes 1.1 to 2.1 times the iterations on the symmetric problems of the gallery, and 4
// to 8 times on `upwind`, where a dearer GMRES step and the risk of stagnation count too.
inline constexpr double symmetric_series_iterations = 1.4;
inline constexpr double general_series_iterations = 30;

// ---- When the fallback solver gives up iterating (solver/iterative/forecast.cpp), in seconds.
// Round figures from the tables of docs/benchmarks.md and docs/preconditioners.md.

inline constexpr double core_seconds_per_entry = 0.6e-9;  // that an iteration reads
inline constexpr double device_seconds_per_entry = 5e-12;
inline constexpr double device_seconds_per_iteration = 50e-6;
inline constexpr double vector_entries_per_row = 12;
inline constexpr double reordering_seconds_per_entry = 160e-9;
inline constexpr double core_seconds_per_envelope_flop = 1 / 10e9;

// Forecasts err on the long side, since Krylov methods tend to speed up.
inline constexpr double forecast_discount = 0.5;
// A higher level is tried only if the exact factorization would cost this many times the attempt
// that failed, and at most `most_raised_levels` times.
inline constexpr double level_worth_trying = 4;
inline constexpr int most_raised_levels = 2;

// ---- Whether a call opens a team of threads (solver/guard.hpp), in entries of a matrix read.

// A pass over fewer entries than this ends about as soon as sleeping threads could join it.
inline constexpr double entries_for_a_team = 5e4;

// Ordering an entry costs about as much as reading it this often.
inline constexpr double passes_in_an_analysis = 10;

// Checking and packing an entry costs about as much as reading it this often.
inline constexpr double passes_in_packing = 4;

// So many operations of a factorization take about as long as reading an entry.
inline constexpr double flops_per_entry = 20;

// ---- Line solves on the host (lines/host/factors.cpp).

// From lines of 10^5 to 10^6 points on 16 cores. SPIKE pays only if cutting the lines puts so many
// times more threads to work.
inline constexpr Offset spike_cost = 4;
inline constexpr int degree_that_beats_spike = 8;

}  // namespace frond::detail::cost
