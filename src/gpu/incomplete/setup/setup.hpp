// The set-up of incomplete factors on a GPU, free of CUDA's headers. Each call blocks, and gives
// just what the host's would.
#pragma once

#include <frond/sparse.hpp>

#include "gpu/incomplete/schedule/row_schedule.hpp"
#include "numeric/backend.hpp"
#include "numeric/incomplete/planner.hpp"

namespace frond::detail::gpu {

// From CSR arrays in device memory that have entries, and whose sizes have been checked. Returns
// null unless the arrays are well formed and the columns of each row ascend.
std::shared_ptr<const DevicePattern> read_rows(const PatternView& view, const Context& context);

// Each level of fill keeps the patterns of all lower ones, and multiplies them in pairs.
inline constexpr int highest_planned_level = 4;

struct PlannedRows {
  std::shared_ptr<const RowSchedule> schedule;
  Ordering ordering;
};

// The request has no matching. The host finds any ordering but `natural`, `color` and `given`, and
// the colours of a long chain.
PlannedRows plan_rows(const DevicePattern& pattern, const IncompleteRequest& request,
                      Progress& progress);

// For a plan from the host.
std::shared_ptr<const RowSchedule> schedule_rows(const std::shared_ptr<Executor>& device,
                                                 const IncompletePlan& plan);

// How the entries of a finite matrix compare with its diagonal.
struct DiagonalFacts {
  bool leads;   // as `diagonal_leads`
  bool bounds;  // no a_ii is zero, and |a_ij|^2 <= |a_ii a_jj|
  // An entry has no mirror image, and is over `gross_asymmetry` times the norm of its row.
  bool lopsided;
};

template <class T>
struct ValueSurvey {
  static DiagonalFacts compare_with_diagonal(const std::shared_ptr<Executor>& device,
                                             const Csr<T>& a, const Real<T>* row_norms);
  static double sum_of_squares(const std::shared_ptr<Executor>& device, Index n, const T* x);
};

}  // namespace frond::detail::gpu
