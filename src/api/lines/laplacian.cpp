// The public `ShiftedLaplacian` and `AdiPreconditioner`.
#include <limits>

#include "api/lines/grid.hpp"
#include "core/message.hpp"
#include "gpu/annotation.hpp"
#include "lines/adi.hpp"
#include "solver/guard.hpp"

namespace frond {
namespace detail {

template <class T>
struct LaplacianData {
  std::shared_ptr<const lines::Backend<T>> backend;
  lines::Stencil stencil;
};

template <class T>
struct AdiData {
  std::shared_ptr<const lines::Backend<T>> backend;
  Offset points;
  lines::Adi<T> adi;
};

namespace {

template <class T>
lines::Stencil stencil_of(const Extents& extents, const std::array<double, 3>& spacing,
                          double shift) {
  using Limits = std::numeric_limits<Real<T>>;
  constexpr double largest = Limits::max() / 16;  // a row of the matrix sums to 13 such terms
  if (!(shift >= 0 && shift <= largest)) {
    refuse({"the shift is ", shift, ", outside [0, ", largest, "]"});
  }
  lines::Stencil stencil{counts_of(extents), {}, shift};
  for (int axis = 0; axis < extents.axes(); ++axis) {
    const double weight = 1 / (spacing[axis] * spacing[axis]);
    if (!(spacing[axis] > 0 && weight >= Limits::min() && weight <= largest)) {
      refuse({"the spacing on axis ", axis, " is ", spacing[axis],
              ", but it must be positive, with a square within the range of the scalar"});
    }
    stencil.weights[axis] = weight;
  }
  return stencil;
}

}  // namespace
}  // namespace detail

template <Scalar T>
ShiftedLaplacian<T>::ShiftedLaplacian(const Extents& extents, const std::array<double, 3>& spacing,
                                      double shift, const Context& context) {
  const detail::lines::Stencil stencil = detail::stencil_of<T>(extents, spacing, shift);
  detail::guarded([&] {
    data_ = std::make_shared<const detail::LaplacianData<T>>(
        detail::LaplacianData<T>{detail::lines_backend_for<T>(context), stencil});
  });
}

template <Scalar T>
const detail::LaplacianData<T>& ShiftedLaplacian<T>::data() const {
  if (!data_) detail::refuse({"the Laplacian has been moved from"});
  return *data_;
}

template <Scalar T>
void ShiftedLaplacian<T>::apply(DenseView<const T> x, DenseView<T> y, Workspace& workspace) const {
  const detail::LaplacianData<T>& a = data();
  detail::apply_by_columns<T>(*a.backend, a.stencil.points(), detail::InPlace::refused, x, y,
                              workspace, [&](const T* from, T* to, std::byte*, Stream stream) {
                                a.backend->apply(a.stencil, nullptr, from, to, stream);
                              });
}

template <Scalar T>
Workspace ShiftedLaplacian<T>::workspace(std::int64_t max_rhs) const {
  return workspace(max_rhs, data().backend->executor()->context().stream());
}

template <Scalar T>
Workspace ShiftedLaplacian<T>::workspace(std::int64_t max_rhs, Stream stream) const {
  return grid_workspace(data().backend->executor(), max_rhs, stream, 0);
}

template <Scalar T>
Memory ShiftedLaplacian<T>::memory() const {
  return data().backend->executor()->memory();
}

template <Scalar T>
AdiPreconditioner<T>::AdiPreconditioner(const ShiftedLaplacian<T>& a, int steps) {
  const detail::gpu::Annotation range("factor ADI");
  constexpr int most = detail::lines::most_adi_steps;
  if (steps < 0 || steps > most) detail::refuse({steps, " steps are outside 0 to ", most});
  const detail::lines::Stencil& stencil = detail::data_of(a).stencil;
  detail::guarded([&] {
    const auto backend =
        detail::lines_backend_for<T>(detail::data_of(a).backend->executor()->context());
    data_ = std::make_shared<const detail::AdiData<T>>(detail::AdiData<T>{
        backend, stencil.points(), {backend, stencil, steps, detail::accuracy_for<T>(0)}});
  });
}

template <Scalar T>
const detail::AdiData<T>& AdiPreconditioner<T>::data() const {
  if (!data_) detail::refuse({"the preconditioner has been moved from"});
  return *data_;
}

template <Scalar T>
void AdiPreconditioner<T>::apply(DenseView<const T> b, DenseView<T> x, Workspace& workspace) const {
  const detail::gpu::Annotation range("apply ADI", b.columns());
  const detail::AdiData<T>& p = data();
  detail::apply_by_columns<T>(*p.backend, p.points, detail::InPlace::allowed, b, x, workspace,
                              [&](auto... column) { p.adi.apply(column...); });
}

template <Scalar T>
Workspace AdiPreconditioner<T>::workspace(std::int64_t max_rhs) const {
  return workspace(max_rhs, data().backend->executor()->context().stream());
}

template <Scalar T>
Workspace AdiPreconditioner<T>::workspace(std::int64_t max_rhs, Stream stream) const {
  return grid_workspace(data().backend->executor(), max_rhs, stream, data().adi.scratch_bytes());
}

template <Scalar T>
Memory AdiPreconditioner<T>::memory() const {
  return data().backend->executor()->memory();
}

template <Scalar T>
int AdiPreconditioner<T>::steps() const {
  return data().adi.steps();
}

template <Scalar T>
double AdiPreconditioner<T>::min_eigenvalue() const {
  return data().adi.plan().min_eigenvalue;
}

template <Scalar T>
double AdiPreconditioner<T>::max_eigenvalue() const {
  return data().adi.plan().max_eigenvalue;
}

#define FROND_INSTANTIATE(T)          \
  template class ShiftedLaplacian<T>; \
  template class AdiPreconditioner<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
