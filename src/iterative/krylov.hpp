// An iterative solve: cycles of one method, after each of which the true residual is put to the
// test of success_test.hpp.
#pragma once

#include <frond/krylov.hpp>

#include "core/outcome.hpp"
#include "core/settings.hpp"
#include "iterative/cycles.hpp"

namespace frond::detail::iterative {

template <class T>
double relative_tolerance(const Settings& settings) {
  if (settings.relative_tolerance > 0) return settings.relative_tolerance;
  return std::is_same_v<Real<T>, float> ? 1e-4 : 1e-8;
}

// The queue and the vectors of one solver. They grow to suit the methods used, and are kept.
template <class T>
class Krylov {
 public:
  // The back end must outlive it.
  Krylov(const VectorBackend<T>& backend, Index n);

  [[nodiscard]] Index n() const { return n_; }
  void reserve(KrylovMethod method, const Settings& settings, Nature preconditioner);

  // Estimates the sizes of the rows of a function. The result is valid until the next call.
  const RowSizes<T>& estimate_row_sizes(const Action<T>& a);

  // Solves for one column. b and x lie in the back end's memory, and do not overlap.
  StatusData solve(const Action<T>& a, const Action<T>& m, const Settings& settings,
                   const Monitor& monitor, const T* b, T* x);
  [[nodiscard]] KrylovMethod method() const { return method_; }

  // As `Cycles::ritz_interval`.
  std::optional<Interval> ritz_interval(const Action<T>& a, const Action<T>& m, Offset steps);

 private:
  class Run;

  [[nodiscard]] Index restart(const Settings& settings) const;
  [[nodiscard]] Columns<T> vectors() const { return {vectors_.data(), stride_}; }

  const VectorBackend<T>& backend_;
  Index n_;
  Offset stride_;
  std::unique_ptr<Queue<T>> queue_;
  Buffer<Number<T>> vectors_;
  Buffer<Sum<T>> arnoldi_;
  Buffer<Number<T>> spare_;  // `Cycle::spare`
  RowSizes<T> estimated_sizes_;
  KrylovMethod method_ = KrylovMethod::automatic;
};

}  // namespace frond::detail::iterative
