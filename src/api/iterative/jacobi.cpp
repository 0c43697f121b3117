// The public `Jacobi` and `ChebyshevSmoother`.
#include <frond/jacobi.hpp>

#include "solver/guard.hpp"
#include "solver/iterative/smoothers.hpp"

namespace frond {
namespace detail {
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
using detail::iterative::numbers;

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
    const auto* rhs = inverses.size > 1 ? data_->kept(b, x, j, *work) : numbers(b.column(j));
    const detail::iterative::ApplyBlocks<T> map{inverses, rhs, numbers(x.column(j))};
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
