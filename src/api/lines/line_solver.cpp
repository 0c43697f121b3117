// The public `LineSolver`: checks each call, and brings the coefficients to the back end.
#include "api/lines/grid.hpp"
#include "core/message.hpp"
#include "gpu/annotation.hpp"
#include "solver/bring.hpp"
#include "solver/guard.hpp"

namespace frond {
namespace detail {

template <class T>
struct LineSolverData {
  std::shared_ptr<const lines::Backend<T>> backend;
  lines::Batch batch;
  lines::Sweep<T> sweep;

  [[nodiscard]] const lines::Choice& choice() const {
    if (!sweep.choice()) refuse({"there are no factors: `factor` has not succeeded"});
    return *sweep.choice();
  }
};

namespace {

template <class T>
void check_band(DenseView<const T> band, std::string_view name, const lines::Batch& batch,
                Offset entries) {
  if (band.columns() != 1) refuse({name, " has ", band.columns(), " columns, and not one"});
  if (band.rows() != batch.length && band.rows() != batch.points()) {
    refuse({name, " has ", band.rows(), " entries, but a line has ", batch.length,
            " points and the grid ", batch.points()});
  }
  if (band.rows() != entries) {
    refuse({name, " has ", band.rows(), " entries, but lower has ", entries});
  }
  if (entries > 0 && band.data() == nullptr) refuse({name, " is null"});
}

}  // namespace
}  // namespace detail

std::string_view to_string(LineMethod method) {
  constexpr std::string_view names[] = {"auto", "thomas", "spike", "polynomial"};
  return names[static_cast<int>(method)];
}

template <Scalar T>
LineSolver<T>::LineSolver(const Extents& extents, int axis, const Context& context,
                          LineMethod method, double tolerance) {
  static_cast<void>(extents[axis]);  // refuses an axis that the grid lacks
  if (method < LineMethod::automatic || method > LineMethod::polynomial) {
    detail::refuse({"there is no line method ", static_cast<int>(method)});
  }
  const detail::lines::Accuracy accuracy = detail::accuracy_for<T>(tolerance);
  const detail::lines::Batch batch = detail::lines::batch_along(detail::counts_of(extents), axis);
  detail::guarded([&] {
    const auto backend = detail::lines_backend_for<T>(context);
    data_ = std::make_unique<detail::LineSolverData<T>>(
        detail::LineSolverData<T>{backend, batch, {*backend, batch, method, accuracy}});
  });
}

template <Scalar T>
LineSolver<T>::LineSolver(LineSolver&& other) noexcept = default;
template <Scalar T>
LineSolver<T>& LineSolver<T>::operator=(LineSolver&& other) noexcept = default;
template <Scalar T>
LineSolver<T>::~LineSolver() = default;

template <Scalar T>
detail::LineSolverData<T>& LineSolver<T>::data() const {
  if (!data_) detail::refuse({"the line solver has been moved from"});
  return *data_;
}

template <Scalar T>
Status LineSolver<T>::factor(T lower, T diagonal, T upper) {
  const detail::gpu::Annotation range("factor lines");
  return detail::guarded([&] { return data().sweep.factor(lower, diagonal, upper); });
}

template <Scalar T>
Status LineSolver<T>::factor(DenseView<const T> lower, DenseView<const T> diagonal,
                             DenseView<const T> upper) {
  using detail::lines::Variation;
  const detail::gpu::Annotation range("factor lines");
  const detail::lines::Batch& batch = data().batch;
  const std::int64_t entries = lower.rows();
  detail::check_band(lower, "lower", batch, entries);
  detail::check_band(diagonal, "diagonal", batch, entries);
  detail::check_band(upper, "upper", batch, entries);

  const std::shared_ptr<detail::Executor>& executor = data().backend->executor();
  const double host_entries = memory() == Memory::host ? static_cast<double>(entries) : 0;
  Status status;
  detail::run_guarded(executor->context(), host_entries, [&] {
    detail::Buffer<T> copies[3];
    const auto band = [&](DenseView<const T> given, int k) {
      return detail::bring(executor, given.data(), entries, given.memory(), copies[k]);
    };
    status = data().sweep.factor(
        {band(lower, 0), band(diagonal, 1), band(upper, 2),
         entries == batch.length ? Variation::along_line : Variation::everywhere});
  });
  return status;
}

template <Scalar T>
void LineSolver<T>::apply(DenseView<const T> b, DenseView<T> x, Workspace& workspace) const {
  const detail::gpu::Annotation range("apply lines", b.columns());
  const detail::LineSolverData<T>& solver = data();
  static_cast<void>(solver.choice());
  detail::apply_by_columns<T>(*solver.backend, solver.batch.points(), detail::InPlace::allowed, b,
                              x, workspace, [&](auto... column) { solver.sweep.solve(column...); });
}

template <Scalar T>
Workspace LineSolver<T>::workspace(std::int64_t max_rhs) const {
  return workspace(max_rhs, data().backend->executor()->context().stream());
}

template <Scalar T>
Workspace LineSolver<T>::workspace(std::int64_t max_rhs, Stream stream) const {
  return grid_workspace(data().backend->executor(), max_rhs, stream, data().sweep.scratch_bytes());
}

template <Scalar T>
Memory LineSolver<T>::memory() const {
  return data().backend->executor()->memory();
}

template <Scalar T>
std::int64_t LineSolver<T>::layout_version() const {
  return data().sweep.layout_version();
}

template <Scalar T>
LineMethod LineSolver<T>::method() const {
  return data().choice().method;
}

template <Scalar T>
int LineSolver<T>::degree() const {
  return data().choice().degree;
}

#define FROND_INSTANTIATE(T) template class LineSolver<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
