// The public `TriangularSolver`. The triangle becomes a matrix of its own, and is its own factor.
#include <frond/triangular.hpp>

#include <algorithm>

#include "core/costs.hpp"
#include "core/message.hpp"
#include "core/scan.hpp"
#include "gpu/gpu.hpp"
#include "solver/guard.hpp"
#include "solver/incomplete/planning.hpp"
#include "solver/incomplete/solver.hpp"
#include "solver/workspace.hpp"
#include "symbolic/lists.hpp"

namespace frond {
namespace detail {
namespace {

// The pattern of one triangle of `whole`. The entries of a unit diagonal take their value from an
// extra source, which follows the caller's values.
InputPattern triangle_of(const InputPattern& whole, Triangle triangle, Diagonal diagonal) {
  const Pattern& given = whole.pattern->by_row;
  const Index unit = diagonal == Diagonal::unit ? 1 : 0;
  if (Offset{whole.value_count} + unit * given.n() > std::numeric_limits<Index>::max()) {
    refuse({"the matrix and its unit diagonal have 2^31 entries or more"});
  }
  // Calls `visit(entry)` along row i of the triangle, with `none` for a unit diagonal.
  const auto walk = [&](Index i, const auto& visit) {
    if (unit != 0 && triangle == Triangle::upper) visit(none);
    for (Index k = given.offsets[i]; k < given.offsets[i + 1]; ++k) {
      const Index beyond =
          triangle == Triangle::upper ? given.columns[k] - i : i - given.columns[k];
      if (beyond >= unit) visit(k);
    }
    if (unit != 0 && triangle == Triangle::lower) visit(none);
  };
  const Lists entries = collect_lists(given.n(), walk);
  Pattern part{entries.offsets, Array<Index>(entries.items.size())};
  for_each_index(given.n(), row_grain, [&](Index i) {
    for (Index k = part.offsets[i]; k < part.offsets[i + 1]; ++k) {
      part.columns[k] = entries.items[k] == none ? i : given.columns[entries.items[k]];
    }
  });
  Lists sources = collect_lists(part.nnz(), [&](Index k, const auto& emit) {
    const Index entry = entries.items[k];
    if (entry == none) return emit(whole.value_count);
    if (whole.source_offsets.empty())
      return emit(whole.in_order() ? entry : (*whole.sources)[entry]);
    for (Index s = whole.source_offsets[entry]; s < whole.source_offsets[entry + 1]; ++s) {
      emit((*whole.sources)[s]);
    }
  });

  InputPattern input;
  input.nnz = part.nnz();
  input.pattern = with_transpose(std::move(part));
  if (!whole.source_offsets.empty()) input.source_offsets = std::move(sources.offsets);
  input.sources = std::move(sources.items);
  input.value_count = input.nnz == 0 ? 0 : whole.value_count + unit;
  input.base = whole.base;
  return input;
}

}  // namespace

template <class T>
struct TriangularData {
  TriangularData(const std::shared_ptr<const AnalysisData>& analysis, Index value_count)
      : solver(analysis, analysis->context, Attempt{.recipe = Recipe::triangle}),
        value_count(value_count) {}

  Status update(DenseView<const T> values) {
    Status outcome = factor(values);
    if (data_of(solver.options).triangular_method == TriangularMethod::exact)
      solver.declare_exact();
    return outcome;
  }

  Status factor(DenseView<const T> values) {
    check_values(value_count, values);
    const Index wanted = solver.input().value_count;
    if (wanted <= value_count)
      return solver.factor({values.data(), wanted, 1, wanted, values.memory()});
    const Context& context = solver.context();
    const auto executor =
        values.memory() == Memory::host ? make_host_executor(context) : gpu::make_executor(context);
    const Buffer<T> extended(executor, wanted);
    const T one = 1;
    executor->copy(extended.data(), values.data(), value_count);
    executor->copy(extended.data() + value_count, &one, 1);
    return solver.factor({extended.data(), wanted, 1, wanted, values.memory()});
  }

  IncompleteSolver<T> solver;
  Index value_count;
  Status status;
};

}  // namespace detail

template <Scalar T>
TriangularSolver<T>::TriangularSolver(const MatrixView<T>& a, Triangle triangle, Diagonal diagonal,
                                      const Options& options, const Context& context) {
  using namespace detail;
  run_guarded(context, cost::passes_in_an_analysis * static_cast<double>(a.pattern().nnz()), [&] {
    Options own = Options(options)
                      .drop_tolerance(-1)
                      .fill_level(0)
                      .ordering(Ordering::natural)
                      .apply_only(false);
    if (data_of(own).triangular_method == TriangularMethod::automatic) {
      own.triangular_method(TriangularMethod::exact);
    }
    const InputPattern whole = read_input(a.pattern(), data_of(own), context);
    auto analysis = std::make_shared<AnalysisData>(
        AnalysisData{own, beside(a.values().memory(), context),
                     triangle_of(whole, triangle, diagonal), nullptr});
    analysis->planning = incomplete_planning(analysis->input, data_of(own), Kind::lu,
                                             incomplete_request(data_of(own), Kind::lu, false, {}));
    data_ = std::make_unique<TriangularData<T>>(analysis, whole.value_count);
  });
  (void)update(a.values());
}

template <Scalar T>
TriangularSolver<T>::TriangularSolver(TriangularSolver&& other) noexcept = default;
template <Scalar T>
TriangularSolver<T>& TriangularSolver<T>::operator=(TriangularSolver&& other) noexcept = default;
template <Scalar T>
TriangularSolver<T>::~TriangularSolver() = default;

template <Scalar T>
detail::TriangularData<T>& TriangularSolver<T>::data() const {
  if (!data_) detail::refuse({"the triangular solver has been moved from"});
  return *data_;
}

template <Scalar T>
Status TriangularSolver<T>::update(DenseView<const T> values) {
  return data().status = detail::guarded([&] { return data().update(values); });
}

template <Scalar T>
Status TriangularSolver<T>::status() const {
  return data().status;
}

template <Scalar T>
Status TriangularSolver<T>::solve(DenseView<const T> b, DenseView<T> x, Operation operation) const {
  return status() ? data().solver.solve(b, x, operation) : status();
}

template <Scalar T>
void TriangularSolver<T>::apply(DenseView<const T> b, DenseView<T> x, Workspace& workspace,
                                Operation operation) const {
  data().solver.apply(b, x, workspace, operation);
}

template <Scalar T>
void TriangularSolver<T>::multiply(DenseView<const T> x, DenseView<T> y,
                                   Operation operation) const {
  using namespace detail;
  const System<T>& system = *data().solver.system();
  if (!check_blocks<T>(x, y, system.n())) return;
  const Target<T>& target = system.target;
  const double entries = target.memory() == Memory::host ? system.matrix.input().nnz : 0;
  run_guarded(data().solver.context(), entries * static_cast<double>(x.columns()), [&] {
    const bool stage_x = x.memory() != target.memory() || overlap(x, y);
    const bool stage_y = y.memory() != target.memory();
    const Buffer<T> given(target.executor(), stage_x ? x.rows() * x.columns() : 0);
    const Buffer<T> product(target.executor(), stage_y ? x.rows() * x.columns() : 0);
    const DenseView<T> from = target.view(given, x.rows(), x.columns());
    const DenseView<T> to = stage_y ? target.view(product, x.rows(), x.columns()) : y;
    if (stage_x) target.copy(from, x);
    target.backend().multiply(system.matrix.csr(operation), stage_x ? from : x, to);
    if (stage_y) target.copy(y, to);
    target.executor()->synchronize();
  });
}

template <Scalar T>
Workspace TriangularSolver<T>::workspace(std::int64_t max_rhs) const {
  return workspace(max_rhs, data().solver.context().stream());
}

template <Scalar T>
Workspace TriangularSolver<T>::workspace(std::int64_t max_rhs, Stream stream) const {
  return data().solver.workspace(max_rhs, stream);
}

template <Scalar T>
Memory TriangularSolver<T>::memory() const {
  return data().solver.memory();
}

template <Scalar T>
Report TriangularSolver<T>::report() const {
  return data().solver.report();
}

#define FROND_INSTANTIATE(T) template class TriangularSolver<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
