// CG, flexible GMRES, BiCGStab and Chebyshev iteration, over any operator and preconditioner.
#pragma once

#include <frond/context.hpp>
#include <frond/dense.hpp>
#include <frond/operator.hpp>
#include <frond/options.hpp>
#include <frond/sparse.hpp>
#include <frond/status.hpp>

#include <cstdint>
#include <functional>
#include <memory>

namespace frond {

namespace detail {
template <class T>
class KrylovState;
}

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
  KrylovSolver(KrylovSolver&& other) noexcept;
  KrylovSolver& operator=(KrylovSolver&& other) noexcept;
  ~KrylovSolver();

  // Success means that each column's true residual meets the tolerance, and ten times it with each
  // row divided by its largest entry. It starts from zero, or from x under the option
  // `initial_guess`. The arrays may lie in either memory, and `x` may be `b`. Blocks.
  Status solve(DenseView<const T> b, DenseView<T> x);

  void set_operator(const Operator<T>& a);
  void set_preconditioner(const Operator<T>& preconditioner);
  void set_monitor(Monitor monitor);
  void set_options(const Options& options);
  [[nodiscard]] const Options& options() const;

  [[nodiscard]] KrylovMethod method() const;  // that ended the last solve
  [[nodiscard]] Memory memory() const;
  // The most that the solver has held in `memory()`, without its operators.
  [[nodiscard]] std::int64_t peak_bytes() const;

 private:
  [[nodiscard]] detail::KrylovState<T>& state() const;

  std::unique_ptr<detail::KrylovState<T>> state_;
};

}  // namespace frond
