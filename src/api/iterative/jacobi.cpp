// The public `Jacobi` and `ChebyshevSmoother`.
#include <frond/jacobi.hpp>

#include <algorithm>

#include "core/message.hpp"
#include "iterative/krylov.hpp"
#include "solver/guard.hpp"
#include "solver/iterative/rows.hpp"
#include "solver/workspace.hpp"

namespace frond {
namespace detail {

using iterative::Number;
using iterative::numbers;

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
    target.vectors->run(a.n / size, iterative::InvertBlocks<T>{numbers(a), inverses, faults.data()},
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
  const Number<T>* kept(DenseView<const T> b, DenseView<T> x, Offset j,
                        const WorkspaceData& work) const {
    if (b.column(j) != x.column(j)) return numbers(b.column(j));
    auto* copy = reinterpret_cast<Number<T>*>(work.scratch.data());
    target.vectors->run(inverses.n, iterative::Copy<T>{numbers(b.column(j)), copy}, work.stream);
    return copy;
  }

  VectorTarget<T> target;
  Buffer<Number<T>> storage;
  iterative::BlockInverses<T> inverses{};
  Status status;
};

template <class T>
struct ChebyshevData : JacobiData<T> {
  // These are PETSc's: ten steps find the largest eigenvalue, and a tenth of it is the lowest that
  // is damped.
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
    const iterative::Action<T> jacobi{linear, nullptr, [&](const Number<T>* r, Number<T>* z) {
                                        this->target.vectors->run(
                                            n, iterative::ApplyBlocks<T>{this->inverses, r, z},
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
    Number<T>* d = reinterpret_cast<Number<T>*>(work->scratch.data()) + n;
    for (Offset j = 0; j < b.columns(); ++j) {
      const Number<T>* rhs = this->kept(b, x, j, *work);
      Number<T>* solution = numbers(x.column(j));
      iterative::ChebyshevRecurrence recurrence(interval);
      for (Offset k = 0; k < steps; ++k) {
        Number<T>* image = k == 0 && from_zero ? nullptr : d + n;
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

namespace {

// Inverts the diagonal blocks, and then calls `finish(data, rows)`.
template <class Data, class T, class Finish>
std::shared_ptr<const Data> set_up(const MatrixView<T>& a, const Settings& settings,
                                   const Context& context, const Finish& finish) {
  std::shared_ptr<Data> data;
  run_guarded(context, packing_work(a, context), [&] {
    data = std::make_shared<Data>(a, settings, context);
    const Rows<T> rows(data->target, a);
    data->invert(rows.csr(), static_cast<Index>(settings.block_size), a.pattern().base());
    finish(*data, rows.csr());
    data->target.executor()->synchronize();
  });
  return data;
}

template <class Data>
const Data& live(const std::shared_ptr<const Data>& data) {
  if (!data) refuse({"the preconditioner has been moved from"});
  return *data;
}

}  // namespace
}  // namespace detail

using detail::live;

template <Scalar T>
Jacobi<T>::Jacobi(const MatrixView<T>& a, const Options& options, const Context& context)
    : data_(detail::set_up<detail::JacobiData<T>>(a, detail::data_of(options), context,
                                                  [](auto& /*data*/, const auto& /*rows*/) {})) {}

template <Scalar T>
Status Jacobi<T>::status() const {
  return live(data_).status;
}

template <Scalar T>
void Jacobi<T>::apply(DenseView<const T> b, DenseView<T> x, Workspace& workspace) const {
  const auto& inverses = live(data_).inverses;
  const auto* work =
      detail::check_apply<T>(workspace, data_->target.executor(), 0, b, x, inverses.n);
  for (std::int64_t j = 0; work != nullptr && j < b.columns(); ++j) {
    const auto* rhs =
        inverses.size > 1 ? data_->kept(b, x, j, *work) : detail::numbers(b.column(j));
    const detail::iterative::ApplyBlocks<T> map{inverses, rhs, detail::numbers(x.column(j))};
    data_->target.vectors->run(inverses.n, map, work->stream);
  }
}

template <Scalar T>
Workspace Jacobi<T>::workspace(std::int64_t max_rhs) const {
  return workspace(max_rhs, live(data_).stream());
}

template <Scalar T>
Workspace Jacobi<T>::workspace(std::int64_t max_rhs, Stream stream) const {
  const bool blocks = live(data_).inverses.size > 1;
  return data_->workspace(max_rhs, stream, blocks ? 1 : 0);
}

template <Scalar T>
Memory Jacobi<T>::memory() const {
  return live(data_).target.memory();
}

template <Scalar T>
ChebyshevSmoother<T>::ChebyshevSmoother(const MatrixView<T>& a, const Options& options,
                                        const Context& context)
    : data_(detail::set_up<detail::ChebyshevData<T>>(
          a, detail::data_of(options), context, [&](auto& data, const detail::Csr<T>& rows) {
            data.matrix = data.target.vectors->pack(rows);
            data.steps = detail::data_of(options).smoothing_steps;
            data.estimate(detail::data_of(options));
          })) {}

template <Scalar T>
Status ChebyshevSmoother<T>::status() const {
  return live(data_).status;
}

template <Scalar T>
double ChebyshevSmoother<T>::min_eigenvalue() const {
  return live(data_).interval.low;
}

template <Scalar T>
double ChebyshevSmoother<T>::max_eigenvalue() const {
  return live(data_).interval.high;
}

template <Scalar T>
void ChebyshevSmoother<T>::apply(DenseView<const T> b, DenseView<T> x, Workspace& workspace) const {
  live(data_).smooth(b, x, workspace, true);
}

template <Scalar T>
void ChebyshevSmoother<T>::smooth(DenseView<const T> b, DenseView<T> x,
                                  Workspace& workspace) const {
  live(data_).smooth(b, x, workspace, false);
}

template <Scalar T>
Workspace ChebyshevSmoother<T>::workspace(std::int64_t max_rhs) const {
  return workspace(max_rhs, live(data_).stream());
}

template <Scalar T>
Workspace ChebyshevSmoother<T>::workspace(std::int64_t max_rhs, Stream stream) const {
  return live(data_).workspace(max_rhs, stream, detail::ChebyshevData<T>::scratch_vectors);
}

template <Scalar T>
Memory ChebyshevSmoother<T>::memory() const {
  return live(data_).target.memory();
}

#define FROND_INSTANTIATE(T) \
  template class Jacobi<T>;  \
  template class ChebyshevSmoother<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
