#include "solver/batch/member_plan.hpp"

#include <algorithm>

#include "solver/planning/placement.hpp"

namespace frond::detail {
namespace {

// As for a single matrix (numeric/matrix/scales.cpp).
constexpr int settled_exponent = 4;
constexpr int max_sweeps = 12;

std::shared_ptr<const Planning> planning_for(const AnalysisData& analysis,
                                             std::span<const double> magnitudes,
                                             const MemberGoal& goal) {
  Settings settings = data_of(analysis.options);
  settings.progress = nullptr;
  settings.expected_factorizations =
      std::min<Offset>(settings.expected_factorizations, 1 << 20) * goal.copies;
  // The members of a forest on the host are too small for fronts to fill them much.
  if (!goal.for_gpu) {
    if (settings.fronts == Use::automatic) settings.fronts = Use::always;
    if (settings.block_triangular == Use::automatic) settings.block_triangular = Use::never;
  }
  // A second ordering would double the cost of analysing a list.
  const bool ordered = goal.copies == 1 && goal.for_gpu == is_for_gpu(analysis);
  return make_planning(analysis.input,
                       goal.kind == Kind::cholesky ? std::span<const double>() : magnitudes,
                       {goal.kind, settings.matching, goal.complex, goal.for_gpu,
                        ordered ? analysis.planning->plan.get() : nullptr, goal.gpu_index,
                        front_choice(goal.for_gpu ? Device::gpu : Device::cpu)},
                       settings);
}

// Equilibrated here once, typical values take one sweep in each factorization.
Array<double> starting_scales(const AnalysisData& analysis, const Planning& planning,
                              std::span<const double> magnitudes) {
  const TwoWayPattern& pattern = *analysis.input.pattern;
  const std::size_t n = pattern.n();
  Array<double> start(2 * n, 1.0);
  if (data_of(analysis.options).scaling != Scaling::equilibrate) {
    const MatchingScales& scales = planning.scales;
    std::ranges::copy(scales.rows, start.begin());
    std::ranges::copy(scales.columns.empty() ? scales.rows : scales.columns, start.data() + n);
  }
  if (magnitudes.empty()) return start;
  const auto csr = [&](const Pattern& rows, const Index* entry) {
    return Csr<double>{rows.n(),          rows.nnz(), rows.offsets.data(), rows.columns.data(),
                       magnitudes.data(), entry};
  };
  Array<double> scales(2 * n);
  Array<double> spare(2 * n);
  const bool symmetric = planning.plan->symmetric;
  equilibrate_from(*make_host_backend<double>(make_host_executor(analysis.context)),
                   csr(pattern.by_row, nullptr), csr(pattern.by_column(), pattern.row_entry.data()),
                   symmetric, start.data(), scales.data(), spare.data());
  if (symmetric) std::copy_n(scales.data(), n, scales.data() + n);
  return scales;
}

// The scaled identity on the planned pivots. If the pattern lacks one of them, it is the magnitudes
// that the plan was made for.
Array<double> stand_in_values(const Pattern& pattern, const MemberPlan& member,
                              std::span<const double> magnitudes) {
  Array<double> values(pattern.nnz(), 0.0);
  for (Index k = 0; k < pattern.n(); ++k) {
    const Index i = member.plan->row_order[k];
    const Index j = member.plan->column_order[k];
    const Index entry = pattern.find(i, j);
    if (entry == none && magnitudes.empty()) return Array<double>(pattern.nnz(), 1.0);
    if (entry == none) return {magnitudes.begin(), magnitudes.end()};
    values[entry] = 1 / member.scales[i] / member.scales[std::size_t(pattern.n()) + j];
  }
  return values;
}

}  // namespace

MemberPlan plan_member(const AnalysisData& analysis, std::span<const double> magnitudes,
                       const MemberGoal& goal) {
  const std::shared_ptr<const Planning> planning = planning_for(analysis, magnitudes, goal);
  if (!planning->plan) return {};
  MemberPlan member{planning->plan, starting_scales(analysis, *planning, magnitudes), {}};
  member.stand_in = stand_in_values(analysis.input.pattern->by_row, member, magnitudes);
  return member;
}

template <class T>
void equilibrate_from(const Backend<T>& backend, const Csr<T>& a, const Csr<T>& transposed,
                      bool symmetric, const Real<T>* start, Real<T>* scales, Real<T>* spare) {
  const std::size_t n = a.n;
  const auto sweep = [&](const Real<T>* from) {
    if (symmetric) return backend.rescale_rows(a, from, from, scales);
    const int of_rows = backend.rescale_rows(a, from, from + n, scales);
    return std::max(of_rows, backend.rescale_rows(transposed, from + n, from, scales + n));
  };
  for (int count = 1; sweep(count == 1 ? start : spare) > settled_exponent && count < max_sweeps;
       ++count) {
    backend.executor()->copy(spare, scales, symmetric ? n : 2 * n);
  }
}

#define FROND_INSTANTIATE(T)                                                            \
  template void equilibrate_from(const Backend<T>&, const Csr<T>&, const Csr<T>&, bool, \
                                 const Real<T>*, Real<T>*, Real<T>*);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
