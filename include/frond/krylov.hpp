// CG, flexible GMRES, BiCGStab and Chebyshev iteration, over any operator and preconditioner.
#pragma once

#include <frond/context.hpp>
#include <frond/dense.hpp>
#include <frond/operator.hpp>
#include <frond/options.hpp>
#include <frond/sparse.hpp>
#include <frond/status.hpp>

#include <complex>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace frond {

namespace detail {
template <class T>
class KrylovState;
struct Rounded {};  // marks a preconditioner in single precision
}  // namespace detail

// The scalar of the same field in single precision.
template <Scalar T>
using SinglePrecision = std::conditional_t<std::is_floating_point_v<T>, float, std::complex<float>>;

// What makes an operator in single precision, but none in `T`.
template <class M, class T>
concept LowerPrecision = !std::is_convertible_v<M, Operator<T>> &&
                         std::is_convertible_v<M, Operator<SinglePrecision<T>>>;

// Gets each step's estimate of |b - A x| / |b|, with uneven rows weighed. False ends the solve.
using Monitor = std::function<bool(std::int64_t iteration, double relative_residual)>;

// It works where the operator lies, with the context's stream, threads and allocator, and keeps its
// vectors from one solve to the next. For one thread at a time.
template <Scalar T>
class KrylovSolver {
 public:
  explicit KrylovSolver(const Operator<T>& a, const Operator<T>& preconditioner = {},
                        const Options& options = {}, const Context& context = {});
  // Copies the matrix: under `Device::automatic`, to where the preconditioner lies. Blocks.
  explicit KrylovSolver(const MatrixView<T>& a, const Operator<T>& preconditioner = {},
                        const Options& options = {}, const Context& context = {});
  // The same, with a preconditioner in single precision under an iteration in double. The tolerance
  // and the test of success are those of `T`.
  template <LowerPrecision<T> M>
  KrylovSolver(const Operator<T>& a, M&& preconditioner, const Options& options = {},
               const Context& context = {})
      : KrylovSolver(detail::Rounded(), a, std::forward<M>(preconditioner), options, context) {}
  template <LowerPrecision<T> M>
  KrylovSolver(const MatrixView<T>& a, M&& preconditioner, const Options& options = {},
               const Context& context = {})
      : KrylovSolver(detail::Rounded(), a, std::forward<M>(preconditioner), options, context) {}
  KrylovSolver(KrylovSolver&& other) noexcept;
  KrylovSolver& operator=(KrylovSolver&& other) noexcept;
  ~KrylovSolver();

  // Success means that each column's true residual meets the tolerance, and ten times it with each
  // row divided by its largest entry. It starts from zero, or from x under the option
  // `initial_guess`. The arrays may lie in either memory, and `x` may be `b`. Blocks.
  Status solve(DenseView<const T> b, DenseView<T> x);

  void set_operator(const Operator<T>& a);
  void set_preconditioner(const Operator<T>& preconditioner);
  template <LowerPrecision<T> M>
  void set_preconditioner(M&& preconditioner) {
    set_preconditioner(detail::Rounded(), std::forward<M>(preconditioner));
  }
  void set_monitor(Monitor monitor);
  void set_options(const Options& options);
  [[nodiscard]] const Options& options() const;

  [[nodiscard]] KrylovMethod method() const;  // that ended the last solve
  [[nodiscard]] Memory memory() const;
  // The most that the solver has held in `memory()`, without its operators.
  [[nodiscard]] std::int64_t peak_bytes() const;

 private:
  using SingleOperator = Operator<SinglePrecision<T>>;
  KrylovSolver(detail::Rounded, const Operator<T>& a, const SingleOperator& preconditioner,
               const Options& options, const Context& context);
  KrylovSolver(detail::Rounded, const MatrixView<T>& a, const SingleOperator& preconditioner,
               const Options& options, const Context& context);
  void set_preconditioner(detail::Rounded, const SingleOperator& preconditioner);
  [[nodiscard]] detail::KrylovState<T>& state() const;

  std::unique_ptr<detail::KrylovState<T>> state_;
};

}  // namespace frond
