#include "solver/equation.hpp"

namespace frond::detail {

template <class T>
Equation<T>::Equation(const System<T>& system, Operation operation, std::byte* scratch,
                      double tolerance)
    : system(system),
      operation(operation),
      a(system.matrix.csr(operation)),
      row_norms(system.matrix.row_norms(operation)),
      scratch(scratch),
      tolerance(tolerance),
      null_rows(&system.null_rows[operation == Operation::plain ? 0 : 1]) {}

template <class T>
Equation<T> Equation<T>::dual() const {
  Equation other(system, operation == Operation::plain ? Operation::adjoint : Operation::plain,
                 scratch, tolerance);
  other.used_pivots = used_pivots;
  return other;
}

template <class T>
void Equation<T>::apply(DenseView<const T> b, DenseView<T> x) const {
  if (used_pivots.empty()) return system.inverse->apply(operation, b, x, scratch, system.stream());
  for (Offset j = 0; j < b.columns(); ++j) apply_with_pivots(columns_of(b, j), columns_of(x, j));
}

// What the operator leaves in a pivot's row, over the pivot, is the multiple of its null vector
// that the solution lacks.
template <class T>
void Equation<T>::apply_with_pivots(DenseView<const T> b, DenseView<T> x) const {
  const Equation bare(system, operation, scratch, tolerance);
  const Vector<T> v(system);
  const Vector<T> work(system);
  const Buffer<Real<T>> sizes(system.target.executor(), a.n);
  system.target.copy(work.view, b);
  bare.apply(b, x);
  subtract(work.data(), x.data(), work.data(), sizes.data());
  const Array<T> left = system.target.download(work.data(), a.n);
  Array<T> multiples(a.n, T(0));
  for (const KeptPivot<T>& used : used_pivots) {
    const NullPivot place = used.place;
    const Wide<T> pivot = operation == Operation::adjoint ? conjugate(used.value) : used.value;
    T& multiple = multiples[operation == Operation::plain ? place.column : place.row];
    multiple = T(Wide<T>(left[row_of(place)]) / pivot);
  }
  system.target.copy(v.view, multiples);
  bare.project_on_null_space(v.view, work.view);
  backend().combine(a.n, T(1), v.data(), T(1), x.data());
}

template <class T>
void Equation<T>::apply_on_host(DenseView<T> x) const {
  const Vector<T> work(system);
  system.target.copy(work.view, x);
  apply(work.view, work.view);
  system.target.copy(x, work.view);
}

template <class T>
void Equation<T>::project_on_null_space(DenseView<T> v, DenseView<T> work) const {
  backend().multiply(a, v, work);
  apply(work, work);
  backend().combine(v.rows() * v.columns(), T(-1), work.data(), T(1), v.data());
}

template <class T>
void Equation<T>::measure(DenseView<const T> b, DenseView<const T> x, DenseView<T> r,
                          std::span<ResidualNorms> norms, std::span<std::byte> room) const {
  backend().residual(a, {.row_norms = row_norms, .tolerance = tolerance, .room = room}, b, x, r,
                     norms);
}

template <class T>
void Equation<T>::subtract(const T* b, const T* x, T* r, Real<T>* sizes) const {
  backend().doubled_residual(a, {row_norms, tolerance}, b, x, r, sizes, {});
}

template <class T>
std::vector<ComponentNorms> Equation<T>::measure_components(const T* b, const T* x, T* r,
                                                            Real<T>* sizes) const {
  const RowTest<T> test{row_norms, tolerance, row_components(), null_rows->resident.data(),
                        null_rows->count()};
  std::vector<ComponentNorms> norms(test.components.count);
  backend().doubled_residual(a, test, b, x, r, sizes, norms);
  return norms;
}

template <class T>
std::vector<double> Equation<T>::largest(const T* x) const {
  const Components components = column_components();
  std::vector<double> maxima(components.count);
  backend().largest(a.n, x, components, maxima);
  return maxima;
}

template <class T>
void Equation<T>::estimate_rounding_effect(const T* x, const Real<T>* sizes, DenseView<T> y) const {
  if (system.hermitian()) {
    backend().align(a.n, x, false, sizes, epsilon<T>, y.data());
  } else {
    const Equation other = dual();
    backend().align(a.n, x, dual_is_conjugated(), other.row_norms, epsilon<T>, y.data());
    other.apply(y, y);
    backend().align(a.n, y.data(), dual_is_conjugated(), sizes, epsilon<T>, y.data());
  }
  apply(y, y);
}

template <class T>
Array<T> Equation<T>::read(const NullRows& rows, const T* x) const {
  const Buffer<T> entries(system.target.executor(), rows.count());
  backend().gather({rows.count(), nullptr, rows.resident.data()}, x, entries.data());
  return system.target.download(entries.data(), rows.count());
}

template <class T>
void Equation<T>::write(const NullRows& rows, std::span<const T> values, T* x) const {
  if (values.empty()) return;
  const Buffer<T> entries(system.target.executor(), values);
  backend().scatter(rows.count(), rows.resident.data(), entries.data(), x);
}

#define FROND_INSTANTIATE(T) template class Equation<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
