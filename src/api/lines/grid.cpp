#include "api/lines/grid.hpp"

#include "core/message.hpp"
#include "gpu/gpu.hpp"
#include "gpu/lines/lines.hpp"
#include "solver/guard.hpp"
#include "solver/refinement/success.hpp"

namespace frond {

Extents::Extents(std::int64_t n0, std::int64_t n1) : Extents(n0, n1, 1) {
  axes_ = 2;
}

Extents::Extents(std::int64_t n0, std::int64_t n1, std::int64_t n2) : counts_{n0, n1, n2} {
  constexpr std::int64_t most_on_an_axis = std::int64_t{1} << 30;
  constexpr std::int64_t most_in_all = std::int64_t{1} << 35;
  for (int axis = 0; axis < 3; ++axis) {
    if (counts_[axis] >= 0 && counts_[axis] <= most_on_an_axis) continue;
    detail::refuse({"axis ", axis, " has ", counts_[axis], " points, outside 0 to 2^30"});
  }
  if (n2 > 0 && n0 * n1 > most_in_all / n2) detail::refuse({"the grid has more than 2^35 points"});
}

std::int64_t Extents::operator[](int axis) const {
  if (axis < 0 || axis >= axes_) detail::refuse({"a grid of ", axes_, " axes has no axis ", axis});
  return counts_[axis];
}

namespace detail {

std::array<Index, 3> counts_of(const Extents& extents) {
  std::array<Index, 3> counts{1, 1, 1};
  for (int axis = 0; axis < extents.axes(); ++axis)
    counts[axis] = static_cast<Index>(extents[axis]);
  return counts;
}

template <class T>
lines::Accuracy accuracy_for(double tolerance) {
  if (!(tolerance >= 0 && tolerance < 1)) {
    refuse({"the tolerance is ", tolerance, ", outside [0, 1)"});
  }
  if (tolerance > 0) return {tolerance, tolerance};
  return {Tolerances<T>::usual, epsilon<T>};
}

template <class T>
std::shared_ptr<const lines::Backend<T>> lines_backend_for(const Context& context) {
  if (context.device() == Device::gpu || context.device() == Device::hybrid) {
    return gpu::make_lines_backend<T>(gpu::make_executor(context));
  }
  return lines::make_host_backend<T>(make_host_executor(context));
}

template <class T>
void apply_by_columns(const lines::Backend<T>& backend, Offset points, InPlace in_place,
                      DenseView<const T> b, DenseView<T> x, const Workspace& workspace,
                      ColumnFunction<T> body) {
  const std::shared_ptr<Executor>& owner = backend.executor();
  const WorkspaceData* work = check_apply<T>(workspace, owner, 0, b, x, points);
  if (work == nullptr) return;
  if (in_place == InPlace::refused && b.data() == x.data()) {
    refuse({"the result overlaps the argument"});
  }
  const double host_points = owner->memory() == Memory::host ? static_cast<double>(points) : 0;
  run_guarded(owner->context(), host_points, [&] {
    for (Offset j = 0; j < b.columns(); ++j) {
      body(b.column(j), x.column(j), work->scratch.data(), work->stream);
    }
  });
}

Workspace grid_workspace(const std::shared_ptr<Executor>& owner, std::int64_t max_rhs,
                         Stream stream, std::size_t scratch_bytes) {
  return make_workspace(owner, 0, max_rhs, stream, [=](Offset) { return scratch_bytes; });
}

#define FROND_INSTANTIATE(T)                                                                    \
  template lines::Accuracy accuracy_for<T>(double);                                             \
  template std::shared_ptr<const lines::Backend<T>> lines_backend_for(const Context&);          \
  template void apply_by_columns(const lines::Backend<T>&, Offset, InPlace, DenseView<const T>, \
                                 DenseView<T>, const Workspace&, ColumnFunction<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace detail
}  // namespace frond
