// Incomplete factors (I + L) (D + U) as three sparse matrices.
#include "core/message.hpp"
#include "core/scan.hpp"
#include "numeric/incomplete/host_values.hpp"
#include "solver/incomplete/solver.hpp"

namespace frond::detail {
namespace {

// `value(i, e)` is that of the triangle's entry e, in row i.
template <class T, class Value>
Matrix<T> with_unit_diagonal(const Pattern& triangle, bool lower, const Value& value) {
  const Index n = triangle.n();
  if (Offset{triangle.nnz()} + n > std::numeric_limits<Index>::max())
    refuse({"a factor has 2^31 entries or more, which no sparse matrix holds"});
  std::vector<Index> offsets(Offset{n} + 1);
  std::vector<Index> columns(triangle.nnz() + n);
  std::vector<T> values(columns.size(), T(1));
  for_each_index(n, row_grain, [&](Index i) {
    offsets[i + 1] = triangle.offsets[i + 1] + i + 1;
    columns[i + triangle.offsets[lower ? i + 1 : i]] = i;
    for (Index e = triangle.offsets[i]; e < triangle.offsets[i + 1]; ++e) {
      const Index place = e + i + (lower ? 0 : 1);
      columns[place] = triangle.columns[e];
      values[place] = value(i, e);
    }
  });
  return {std::move(offsets), std::move(columns), std::move(values)};
}

}  // namespace

// A GPU keeps its factors in an order of its own, so the host repeats the elimination.
template <class T>
ExplicitFactors<T> IncompleteSolver<T>::explicit_factors() const {
  const IncompletePlan& plan = *plan_->on_host();
  std::unique_ptr<IncompleteFactors<T>> repeated;
  if (this->device() != Device::cpu) {
    Array<T> storage;
    const Pattern& rows = this->input().pattern->by_row;
    const Csr<T> a{rows.n(), rows.nnz(), rows.offsets.data(), rows.columns.data(),
                   this->with_values("factors").matrix.host_values(storage).data()};
    const Target<T> host(open_target<T>(this->context(), Device::cpu));
    repeated = make_host_incomplete_factors<T>(host.executor(), plan_->on_host(), {});
    Progress unwatched;
    if (repeated->factor(a, {.recipe = recipe_, .shift = shift_}, unwatched))
      throw Error(ErrorCode::device_fault, "the host could not repeat the GPU's elimination");
  }
  const T* lower = host::incomplete_values(repeated ? *repeated : *factors_).data();
  const T* upper = lower + plan.lower.nnz();
  const T* inverse = upper + plan.upper.nnz();
  const Array<Index> steps = tabulate<Index>(plan.n() + 1, std::identity());
  std::vector<T> pivots(plan.n());
  std::transform(inverse, inverse + plan.n(), pivots.begin(), [](T d) { return T(1) / d; });
  ExplicitFactors<T> factors;
  factors.l = with_unit_diagonal<T>(plan.lower, true, [&](Index, Index e) { return lower[e]; });
  factors.d = {{steps.begin(), steps.end()}, {steps.begin(), steps.end() - 1}, std::move(pivots)};
  factors.u = with_unit_diagonal<T>(plan.upper, false,
                                    [&](Index i, Index e) { return inverse[i] * upper[e]; });
  factors.rows.assign(plan.row_order.begin(), plan.row_order.end());
  factors.columns.assign(plan.column_order.begin(), plan.column_order.end());
  return factors;
}

#define FROND_INSTANTIATE(T) \
  template ExplicitFactors<T> IncompleteSolver<T>::explicit_factors() const;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
