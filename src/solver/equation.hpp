// op(A) x = b, with the steps from which refinement and the tests of rank are made. Vectors lie in
// the back end's memory.
#pragma once

#include <span>
#include <vector>

#include "solver/system.hpp"

namespace frond::detail {

// A column in a back end's memory, not cleared.
template <class T>
struct Vector {
  explicit Vector(const System<T>& system)
      : storage(system.target.executor(), system.n()),
        view(system.target.view(storage, system.n())) {}
  [[nodiscard]] T* data() const { return storage.data(); }

  Buffer<T> storage;
  DenseView<T> view;
};

// It serves one thread, and the system must outlive it.
template <class T>
class Equation {
 public:
  // `scratch` is for the inverse operator. A row passes at a backward error of `tolerance`.
  Equation(const System<T>& system, Operation operation, std::byte* scratch, double tolerance);

  // The equation with op(A)^H. That of a transpose is conj(A), for which A stands: its vectors are
  // then the conjugates of those that are meant.
  [[nodiscard]] Equation dual() const;
  [[nodiscard]] bool dual_is_conjugated() const { return operation == Operation::transpose; }

  [[nodiscard]] const Backend<T>& backend() const { return system.target.backend(); }
  [[nodiscard]] Index row_of(NullPivot pivot) const {
    return operation == Operation::plain ? pivot.row : pivot.column;
  }
  // Its place among the null rows.
  [[nodiscard]] std::size_t place_of(const KeptPivot<T>& pivot) const {
    return std::ranges::lower_bound(null_rows->list, row_of(pivot.place)) - null_rows->list.begin();
  }
  // The kept pivots that a solve may still try: none once it has chosen some.
  [[nodiscard]] std::span<const KeptPivot<T>> unused_pivots() const {
    return std::span(system.kept_pivots).first(used_pivots.empty() ? system.kept_pivots.size() : 0);
  }
  [[nodiscard]] Components row_components(bool on_host = false) const {
    return system.partition.rows(operation, on_host);
  }
  [[nodiscard]] Components column_components(bool on_host = false) const {
    return system.partition.columns(operation, on_host);
  }

  // x = op(A)^-1 b by the inverse operator, and by `used_pivots`; x may be b.
  void apply(DenseView<const T> b, DenseView<T> x) const;
  // The same for a column in host memory.
  void apply_on_host(DenseView<T> x) const;
  // v -= op(A)^-1 op(A) v, which turns a vector that is zero but in null columns into a null
  // vector. `work` has the shape of v, and both have no gaps.
  void project_on_null_space(DenseView<T> v, DenseView<T> work) const;

  // In working precision. An empty `r` is not written, and `room` may be.
  void measure(DenseView<const T> b, DenseView<const T> x, DenseView<T> r,
               std::span<ResidualNorms> norms, std::span<std::byte> room = {}) const;
  // r = b - op(A) x in doubled precision, and sizes = |op(A)| |x| + |b|; r may be b.
  void subtract(const T* b, const T* x, T* r, Real<T>* sizes) const;
  // The same, with the norms of each component.
  [[nodiscard]] std::vector<ComponentNorms> measure_components(const T* b, const T* x, T* r,
                                                               Real<T>* sizes) const;
  // The largest |x_i| in each component of the columns.
  [[nodiscard]] std::vector<double> largest(const T* x) const;

  // y = a lower estimate of epsilon |op(A)^-1| sizes, which bounds what one rounding of the data
  // does to x (Skeel, 1979). It is one step of Hager's method from the signs of x, and is close
  // wherever one direction dominates.
  void estimate_rounding_effect(const T* x, const Real<T>* sizes, DenseView<T> y) const;

  void clear(T* x) const { system.target.executor()->clear(x, a.n * sizeof(T)); }
  // Between host memory and the entries of a vector in `rows`.
  [[nodiscard]] Array<T> read(const NullRows& rows, const T* x) const;
  // Numbers within a factor 2 of `sizes` in the null rows. `work` is left with those of all rows.
  [[nodiscard]] Array<T> in_null_rows(const Real<T>* sizes, T* work) const {
    clear(work);
    backend().align(a.n, work, false, sizes, 1, work);
    return read(*null_rows, work);
  }
  void write(const NullRows& rows, std::span<const T> values, T* x) const;

  const System<T>& system;
  Operation operation;
  Csr<T> a;
  const Real<T>* row_norms;
  std::byte* scratch;
  double tolerance;
  const NullRows* null_rows;
  std::span<const KeptPivot<T>> used_pivots;  // their rows are not among `null_rows`

 private:
  void apply_with_pivots(DenseView<const T> b, DenseView<T> x) const;
};

// An equation with scratch of its own, for so many columns at once.
template <class T>
struct OwnEquation : Equation<T> {
  OwnEquation(const System<T>& system, Operation operation, double tolerance = 0,
              Offset columns = 1)
      : Equation<T>(system, operation, nullptr, tolerance),
        storage(system.target.executor(), system.inverse->scratch_bytes(columns)) {
    this->scratch = storage.data();
  }

  Buffer<std::byte> storage;
};

}  // namespace frond::detail
