// A matrix, its scalings and its factors, together in one back end's memory.
#pragma once

#include <memory>

#include "numeric/incomplete/factors.hpp"
#include "numeric/matrix/resident_matrix.hpp"
#include "numeric/matrix/scales.hpp"
#include "numeric/target.hpp"
#include "solver/open_target.hpp"
#include "solver/refinement/success.hpp"

namespace frond::detail {

template <class T>
struct System {
  System(const Context& context, Device device, const Settings& settings, const InputPattern& input)
      : target(open_target<T>(context, device, settings)),
        matrix(target, input),
        scales(target, input.n()) {}

  [[nodiscard]] Index n() const { return matrix.input().n(); }
  [[nodiscard]] bool complete() const {
    return summary.outcome == FactorSummary::Outcome::complete;
  }
  [[nodiscard]] bool hermitian() const {
    return method == Method::cholesky || method == Method::ldlh;
  }
  [[nodiscard]] Stream stream() const { return target.executor()->context().stream(); }
  [[nodiscard]] const InverseOperator<T>& inverse() const {
    if (incomplete) return *incomplete;
    return *factors;
  }

  // x = op(A)^-1 x, for a block in host memory. Unlike `apply`, it allocates and waits.
  void apply_from_host(Operation operation, DenseView<T> x) const {
    const Buffer<T> work(target.executor(), x.rows() * x.columns());
    const Buffer<std::byte> scratch(target.executor(), factors->scratch_bytes(x.columns()));
    const DenseView<T> view = target.view(work, x.rows(), x.columns());
    target.copy(view, x);
    factors->apply(operation, view, view, scratch.data(), stream());
    target.copy(x, view);
  }

  Target<T> target;
  ResidentMatrix<T> matrix;
  Scales<T> scales;
  std::unique_ptr<Factors<T>> factors;  // at most one of the two is set
  std::unique_ptr<IncompleteFactors<T>> incomplete;
  Method method = Method::lu;  // of the factors
  Offset factor_nnz = 0;       // as planned
  FactorSummary summary;
};

// One right-hand side and the best solution so far, apart and in the back end's memory.
template <class T>
struct Column {
  DenseView<const T> b;
  DenseView<T> x;
  ResidualNorms norms;
  int steps = 0;
};

// op(A) x = b, with what it takes to apply the factors and to weigh residuals.
template <class T>
struct Equation {
  const System<T>& system;
  Operation operation;
  Csr<T> a;
  const Real<T>* row_norms;
  std::byte* scratch;

  [[nodiscard]] Index row_of(NullPivot pivot) const {
    return operation == Operation::plain ? pivot.row : pivot.column;
  }
  void apply(DenseView<const T> b, DenseView<T> x) const {
    system.inverse().apply(operation, b, x, scratch, system.stream());
  }
  // An empty `r` is not written.
  void measure(DenseView<const T> b, DenseView<const T> x, DenseView<T> r,
               std::span<ResidualNorms> norms) const {
    system.target.backend().residual(a, row_norms, b, x, r, norms);
    for (ResidualNorms& column : norms) allow_for_range(column, a.n);
  }
};

}  // namespace frond::detail
