// What lies behind `Jacobi` and `ChebyshevSmoother`: the inverses of the diagonal blocks, and
// Chebyshev's recurrence over them.
#pragma once

#include <frond/jacobi.hpp>

#include <algorithm>

#include "core/message.hpp"
#include "iterative/krylov.hpp"
#include "solver/iterative/rows.hpp"
#include "solver/workspace.hpp"

namespace frond::detail {

template <class T>
struct JacobiData {
  JacobiData(const MatrixView<T>& a, const Settings& settings, const Context& context)
      : target(context, a.values().memory(), settings) {}

  void invert(const Csr<T>& a, Index size, int base) {
    if (a.n % size != 0) {
      refuse({"block_size is ", size, ", which does not divide the order of the matrix, ", a.n});
    }
    storage = {target.executor(), std::size_t(a.n) * size};
    inverses = {storage.data(), a.n, size};
    const Buffer<iterative::BlockFault> faults(target.executor(), a.n / size);
    target.vectors->run(a.n / size,
                        iterative::InvertBlocks<T>{iterative::numbers(a), inverses, faults.data()},
                        stream());
    const auto found = target.download(faults.data(), faults.size());
    const auto first = std::ranges::find_if(
        found, [](auto fault) { return fault != iterative::BlockFault::none; });
    if (first == found.end()) return;
    const bool singular = *first == iterative::BlockFault::singular;
    const Offset row = (first - found.begin()) * size + base;
    status = Status({singular ? StatusCode::singular : StatusCode::not_finite, row,
                     message({"the diagonal ", size == 1 ? "entry" : "block", " at row ", row,
                              singular ? " has no inverse" : " is not finite"})});
  }

  [[nodiscard]] Stream stream() const { return target.executor()->context().stream(); }
  [[nodiscard]] Workspace workspace(Offset max_rhs, Stream stream, Offset vectors) const {
    return make_workspace(target.executor(), 0, max_rhs, stream,
                          [&](Offset /*columns*/) { return vectors * inverses.n * sizeof(T); });
  }
  // Column j of b, or its copy in the first vector of scratch if x is about to overwrite it.
  const iterative::Number<T>* kept(DenseView<const T> b, DenseView<T> x, Offset j,
                                   const WorkspaceData& work) const {
    if (b.column(j) != x.column(j)) return iterative::numbers(b.column(j));
    auto* copy = reinterpret_cast<iterative::Number<T>*>(work.scratch.data());
    target.vectors->run(inverses.n, iterative::Copy<T>{iterative::numbers(b.column(j)), copy},
                        work.stream);
    return copy;
  }

  VectorTarget<T> target;
  Buffer<iterative::Number<T>> storage;
  iterative::BlockInverses<T> inverses{};
  Status status;
};

template <class T>
struct ChebyshevData : JacobiData<T> {
  // As in PETSc, ten steps estimate the largest eigenvalue, and those down to a tenth of it are
  // damped.
  static constexpr Offset lanczos_steps = 10;
  static constexpr double lowest_damped = 0.1;
  static constexpr Offset scratch_vectors = 3;

  using JacobiData<T>::JacobiData;

  void estimate(const Settings& settings) {
    interval = {settings.min_eigenvalue, settings.max_eigenvalue};
    const double largest = interval.high > 0 ? interval.high : largest_ritz_value();
    if (interval.high == 0)
      interval.high = iterative::ritz_margin * std::max(largest, interval.low);
    if (interval.low == 0) interval.low = lowest_damped * largest;
    if (interval.low >= interval.high) refuse({"min_eigenvalue must be less than max_eigenvalue"});
  }

  double largest_ritz_value() {
    const Index n = this->inverses.n;
    if (n == 0) return 1;
    constexpr auto linear = iterative::Nature::linear;
    const iterative::Action<T> jacobi{
        linear, nullptr, [&](const iterative::Number<T>* r, iterative::Number<T>* z) {
          this->target.vectors->run(n, iterative::ApplyBlocks<T>{this->inverses, r, z},
                                    this->stream());
        }};
    iterative::Krylov<T> krylov(*this->target.vectors, n);
    if (const auto ritz = krylov.ritz_interval({linear, matrix.get()}, jacobi, lanczos_steps)) {
      return ritz->high;
    }
    if (this->status) {
      this->status = Status({.code = StatusCode::not_positive_definite,
                             .message = "the eigenvalues cannot be estimated: the matrix is not "
                                        "positive definite, or not finite"});
    }
    return 1;
  }

  void smooth(DenseView<const T> b, DenseView<T> x, Workspace& workspace, bool from_zero) const {
    const Index n = this->inverses.n;
    const WorkspaceData* work = check_apply<T>(workspace, this->target.executor(), 0, b, x, n);
    if (work == nullptr) return;
    if (!from_zero && b.data() == x.data()) refuse({"`smooth` needs b and x apart"});
    iterative::Number<T>* d = reinterpret_cast<iterative::Number<T>*>(work->scratch.data()) + n;
    for (Offset j = 0; j < b.columns(); ++j) {
      const iterative::Number<T>* rhs = this->kept(b, x, j, *work);
      iterative::Number<T>* solution = iterative::numbers(x.column(j));
      iterative::ChebyshevRecurrence recurrence(interval);
      for (Offset k = 0; k < steps; ++k) {
        iterative::Number<T>* image = k == 0 && from_zero ? nullptr : d + n;
        if (image != nullptr) matrix->multiply(solution, image, work->stream);
        const auto [keep, weight] = recurrence.next();
        const iterative::ChebyshevStep<T> step{Real<T>(keep), Real<T>(weight), d, solution};
        this->target.vectors->run(n, iterative::SmoothingStep<T>{step, this->inverses, rhs, image},
                                  work->stream);
      }
    }
  }

  std::unique_ptr<iterative::PackedMatrix<T>> matrix;
  iterative::Interval interval{};
  Offset steps = 0;
};

}  // namespace frond::detail
