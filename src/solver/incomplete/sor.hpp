// SOR and SSOR, as triangular factors whose values are those of A, scaled.
#pragma once

#include <frond/sor.hpp>

#include "solver/incomplete/solver.hpp"
#include "solver/iterative/rows.hpp"
#include "solver/workspace.hpp"

namespace frond::detail {

// How the values are scaled for the relaxation factor `omega`.
Attempt sor_attempt(Sweep sweep, double omega);
std::shared_ptr<const AnalysisData> analyse_for_sor(const PatternView& pattern, Sweep sweep,
                                                    const Options& options, const Context& context);

template <class T>
struct SorData {
  SorData(const std::shared_ptr<const AnalysisData>& analysis, const Attempt& attempt)
      : solver(analysis, analysis->context, attempt) {}

  void update(DenseView<const T> values) {
    status = solver.factor(values);
    matrix.reset();
    if (!status || data_of(solver.options).apply_only || solver.input().n() == 0) return;
    const System<T>& system = solver.factored();
    if (!vectors) vectors = make_vectors<T>(system.target.executor());
    solver.run_applying(1, [&] { matrix = vectors->pack(system.matrix.csr()); });
  }

  // A residual comes before the scratch of the factors.
  [[nodiscard]] std::size_t residual_bytes() const {
    return round_up<std::size_t>(solver.input().n() * sizeof(T), 256);
  }

  // x += M^-1 (b - A x).
  void smooth(DenseView<const T> b, DenseView<T> x, const WorkspaceData& work) const {
    using namespace iterative;
    const System<T>& system = solver.factored();
    const Index n = system.n();
    const DenseView<T> r(reinterpret_cast<T*>(work.scratch.data()), n, 1, n, solver.memory());
    for (Offset j = 0; j < b.columns(); ++j) {
      matrix->multiply(numbers(x.column(j)), numbers(r.data()), work.stream);
      vectors->run(n, Subtract<T>{numbers(b.column(j)), numbers(r.data())}, work.stream);
      system.inverse->apply(Operation::plain, r, r, work.scratch.data() + residual_bytes(),
                            work.stream);
      vectors->run(n, Add<T>{numbers(r.data()), numbers(x.column(j))}, work.stream);
    }
  }

  IncompleteSolver<T> solver;
  std::unique_ptr<iterative::VectorBackend<T>> vectors;
  std::unique_ptr<iterative::PackedMatrix<T>> matrix;
  Status status;
};

}  // namespace frond::detail
