// The analysis on a GPU, free of CUDA's headers. Each call blocks. See docs/gpu-analysis.md.
#pragma once

#include <frond/sparse.hpp>

#include "gpu/symbolic/device_rows.hpp"
#include "numeric/backend.hpp"
#include "numeric/device_planner.hpp"

namespace frond::detail::gpu {

// Gives just what the host would, from arrays in either memory that have entries and whose sizes
// have been checked. Returns null if they are not well formed, or name an entry twice.
std::shared_ptr<const DevicePattern> read_pattern(const PatternView& view, const Context& context);

// How the entries of a finite matrix compare with its diagonal.
struct DiagonalFacts {
  bool leads;     // as `diagonal_leads`
  bool bounds;    // no a_ii is zero, and |a_ij|^2 <= |a_ii a_jj|
  bool suffices;  // so clearly that `diagonal_suffices` would agree
  // An entry has no mirror image, and is over `gross_asymmetry` times the norm of its row.
  bool lopsided;
};

template <class T>
struct ValueSurvey {
  static DiagonalFacts compare_with_diagonal(const std::shared_ptr<Executor>& device,
                                             const Csr<T>& a, const Real<T>* row_norms);
  static double sum_of_squares(const std::shared_ptr<Executor>& device, Index n, const T* x);
};

// The pattern must outlive it.
std::unique_ptr<DevicePlanner> make_planner(const DevicePattern& pattern);

}  // namespace frond::detail::gpu
