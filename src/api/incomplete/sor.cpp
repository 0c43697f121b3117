// The public `Sor`: triangular factors whose values are those of A, scaled.
#include <frond/sor.hpp>

#include "core/message.hpp"
#include "core/scan.hpp"
#include "solver/guard.hpp"
#include "solver/incomplete/planning.hpp"
#include "solver/incomplete/solver.hpp"
#include "solver/iterative/rows.hpp"
#include "solver/workspace.hpp"

namespace frond {
namespace detail {
namespace {

Attempt attempt_of(Sweep sweep, double omega) {
  if (!(omega > 0 && omega < 2)) {
    refuse({"the option relaxation_factor is ", omega, ", but must lie between 0 and 2"});
  }
  if (sweep != Sweep::symmetric) return {.recipe = Recipe::triangle, .diagonal_scale = 1 / omega};
  return {.recipe = Recipe::ssor, .scale = 1 / (2 - omega), .diagonal_scale = 1 / omega};
}

std::shared_ptr<const AnalysisData> analyse(const PatternView& pattern, Sweep sweep,
                                            const Options& options, const Context& context) {
  const Settings& settings = data_of(options);
  auto analysis = std::make_shared<AnalysisData>(
      AnalysisData{options, context, read_input(pattern, settings, context), nullptr});
  const InputPattern& input = analysis->input;
  const Kind kind = input.pattern.symmetric && settings.kind != Kind::lu ? Kind::ldlt : Kind::lu;
  IncompletePlan plan =
      make_incomplete_plan(input, settings, kind, context.device() != Device::cpu, {});
  if (sweep != Sweep::symmetric) {
    Pattern& unused = sweep == Sweep::forward ? plan.upper : plan.lower;
    unused.offsets = filled<Index>(input.n() + 1, 0);
    unused.columns = Array<Index>();
    plan.symmetric = false;
  }
  analysis->planning = incomplete_planning(kind, std::move(plan));
  return analysis;
}

}  // namespace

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

}  // namespace detail

template <Scalar T>
Sor<T>::Sor(const MatrixView<T>& a, Sweep sweep, const Options& options, const Context& context) {
  using namespace detail;
  const Attempt attempt = attempt_of(sweep, data_of(options).relaxation_factor);
  run_guarded(context, passes_in_an_analysis * static_cast<double>(a.pattern().nnz()), [&] {
    data_ = std::make_unique<SorData<T>>(analyse(a.pattern(), sweep, Options(options).fill_level(0),
                                                 beside(a.values().memory(), context)),
                                         attempt);
  });
  (void)update(a.values());
}

template <Scalar T>
Sor<T>::Sor(Sor&& other) noexcept = default;
template <Scalar T>
Sor<T>& Sor<T>::operator=(Sor&& other) noexcept = default;
template <Scalar T>
Sor<T>::~Sor() = default;

template <Scalar T>
detail::SorData<T>& Sor<T>::data() const {
  if (!data_) detail::refuse({"the SOR object has been moved from"});
  return *data_;
}

template <Scalar T>
Status Sor<T>::update(DenseView<const T> values) {
  detail::guarded([&] { data().update(values); });
  return status();
}

template <Scalar T>
Status Sor<T>::status() const {
  return data().status;
}

template <Scalar T>
void Sor<T>::apply(DenseView<const T> b, DenseView<T> x, Workspace& workspace,
                   Operation operation) const {
  data().solver.apply(b, x, workspace, operation);
}

template <Scalar T>
void Sor<T>::smooth(DenseView<const T> b, DenseView<T> x, Workspace& workspace) const {
  const detail::Solver<T>& solver = data().solver;
  const detail::System<T>& system = solver.with_values("smooth");
  const detail::WorkspaceData* work = detail::check_apply<T>(
      workspace, system.target.executor(), solver.layout_version(), b, x, system.n());
  if (work == nullptr) return;
  if (b.data() == x.data()) detail::refuse({"`smooth` needs b and x apart"});
  if (!data().matrix) detail::refuse({"the last `update` did not finish"});
  solver.run_applying(b.columns(), [&] { data().smooth(b, x, *work); });
}

template <Scalar T>
Workspace Sor<T>::workspace(std::int64_t max_rhs) const {
  return workspace(max_rhs, data().solver.context().stream());
}

template <Scalar T>
Workspace Sor<T>::workspace(std::int64_t max_rhs, Stream stream) const {
  return data().solver.workspace(max_rhs, stream, data().residual_bytes());
}

template <Scalar T>
Memory Sor<T>::memory() const {
  return data().solver.memory();
}

template <Scalar T>
Report Sor<T>::report() const {
  return data().solver.report();
}

#define FROND_INSTANTIATE(T) template class Sor<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
