#include "distributed/service.hpp"

#include <algorithm>
#include <exception>

#include "gpu/gpu.hpp"

namespace frond::detail::mpi {

// A request that fails has failed on every rank. The first may catch that and go on, so the others
// wait for its last word.
template <class T>
void Service<T>::lead(Callback<> body) {
  Request request;
  if (ranks.is_first()) {
    std::exception_ptr error;
    try {
      body();
    } catch (...) {
      error = std::current_exception();
    }
    ranks.broadcast(request);
    if (error) ranks.attempt([&] { std::rethrow_exception(error); });
  } else {
    for (ranks.broadcast(request); request.task != Task::done; ranks.broadcast(request)) {
      try {
        Operands<T> operands;
        serve(request, operands);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      }
    }
  }
  ranks.agree(false);
}

template <class T>
void Service<T>::ask(const Request& request, Operands<T>& operands) {
  Request copy = request;
  ranks.broadcast(copy);
  serve(request, operands);
}

template <class T>
std::array<DenseView<T>, 3> Service<T>::vectors(Index columns) {
  const RowBlock& block = matrix.block();
  const Offset size = Offset{block.order()} * columns;
  if (columns > vector_columns_) {
    vector_columns_ = 0;
    ranks.together([&] { matrix.host().reserve(vectors_, 3 * size); });
    vector_columns_ = columns;
  }
  const auto part = [&](int k) {
    return dense(vectors_.data() + k * size, block.order(), columns);
  };
  for (Index c = 0; c < columns; ++c) {
    T* b = part(0).column(c);
    std::fill(b, b + block.own.begin, T{});
    std::fill(b + block.own.end, b + block.order(), T{});
  }
  return {part(0), part(1), part(2)};
}

template <class T>
std::array<Real<T>*, 3> Service<T>::reals() {
  const auto [first, second, third] = vectors(1);
  const auto real = [&](DenseView<T> v) {
    auto* parts = reinterpret_cast<Real<T>*>(v.data());
    std::fill_n(parts, v.rows(), 0);
    return parts;
  };
  return {real(first), real(second), real(third)};
}

template <class T>
template <class X>
void Service<T>::scatter(const X* whole, X* extended) {
  ranks.scatter(matrix.block().rows, whole, extended + matrix.block().own.begin);
}

template <class T>
template <class X>
void Service<T>::gather(const X* extended, X* whole) {
  ranks.gather(matrix.block().rows, extended + matrix.block().own.begin, whole);
}

template <class T>
std::unique_ptr<Target<T>> Service<T>::open_gpu(const Context& context, std::size_t limit) const {
  if (context.device() != Device::gpu && context.device() != Device::hybrid) return nullptr;
  const std::shared_ptr<Executor>& host = matrix.host().executor();
  return std::make_unique<Target<T>>(TargetParts<T>{
      host, gpu::make_backend<T>(gpu::make_executor(context, limit), host), gpu::make_executor});
}

template <class T>
RankInverse<T>& Service<T>::factors() {
  if (layout_ == Layout::blocks) return blocks_;
  return trees_[static_cast<int>(layout_)];
}

template <class T>
void Service<T>::turn_to(Layout layout) {
  if (layout != layout_) factors().drop();
  layout_ = layout;
}

template <class T>
void Service<T>::serve(const Request& request, Operands<T>& operands) {
  const Operation operation = request.operation;
  const auto scatter_all = [&](DenseView<const T> whole, DenseView<T> to) {
    for (Index c = 0; c < to.columns(); ++c) scatter(whole.column(c), to.column(c));
  };
  const auto gather_y = [&](DenseView<T> from) {
    for (Index c = 0; c < from.columns(); ++c) gather<T>(from.column(c), operands.y.column(c));
  };
  switch (request.task) {
    case Task::done:
      return;
    case Task::inspect:
      operands.facts = matrix.inspect(request.choice != 0);
      return;
    case Task::plausibly_definite:
      operands.number = matrix.plausibly_definite() ? 1 : 0;
      return;
    case Task::largest_entry:
      operands.number = matrix.largest_entry();
      return;
    case Task::gather_pattern:
      return matrix.block().gather(ranks, pattern);
    case Task::gather_sizes:
      operands.sizes = matrix.gather(static_cast<typename RowMatrix<T>::Sizes>(request.choice));
      return;
    case Task::row_norms:
      return gather(matrix.row_norms(operation), operands.reals);
    case Task::diagonal_scale: {
      Real<T>* scale = reals()[0];
      matrix.diagonal_scale(scale);
      return gather(scale, operands.reals);
    }
    case Task::rescale_rows:
      return serve_rescale_rows(request, operands);
    case Task::multiply: {
      const auto [b, x, y] = vectors(request.count);
      scatter_all(operands.x, x);
      matrix.multiply(operation, x, y);
      return gather_y(y);
    }
    case Task::residual: {
      const auto [b, x, r] = vectors(request.count);
      scatter_all(operands.b, b);
      scatter_all(operands.x, x);
      std::array<ResidualNorms, widest_apply> norms;
      matrix.residual(operation, request.tolerance, b, x, r, std::span(norms).first(request.count));
      std::copy_n(norms.begin(), operands.norms.size(), operands.norms.begin());
      if (request.choice != 0) gather_y(r);
      return;
    }
    case Task::doubled_residual:
      return serve_doubled_residual(request, operands);
    case Task::lay_out:
      turn_to(request.layout);
      if (layout_ == Layout::blocks) return blocks_.lay_out(operands.block_plan, pattern);
      return trees_[static_cast<int>(layout_)].lay_out(operands.plan, matrix.block().rows);
    case Task::factor: {
      turn_to(request.layout);
      messages.forget_ways();
      const auto [rows, columns, unused] = reals();
      scatter(operands.scales[0], rows);
      if (request.method == Method::lu) scatter(operands.scales[1], columns);
      const Index first = matrix.block().own.begin;
      operands.summary =
          factors().factor(request.method, request.pivoting, {rows + first, columns + first});
      return;
    }
    case Task::apply: {
      const DenseView<T> x = vectors(request.count)[1];
      scatter_all(operands.b, x);
      factors().apply(operation, matrix.own(x), matrix.own(x));
      return gather_y(x);
    }
    case Task::determinant:
      operands.determinant = factors().determinant();
      return;
  }
}

template <class T>
void Service<T>::serve_rescale_rows(const Request& request, Operands<T>& operands) {
  const auto [rows, columns, next] = reals();
  scatter(operands.scales[0], rows);
  scatter(operands.scales[1], columns);
  std::array<Array<Index>, 2> blocks;
  for (int side = 0; side < 2 && request.layout == Layout::blocks; ++side) {
    ranks.together([&] { blocks[side].assign(matrix.block().order(), none); });
    scatter(operands.blocks[side], blocks[side].data());
  }
  if (request.layout == Layout::blocks)
    matrix.fetch_ghosts(dense(blocks[1].data(), matrix.block().order()));
  operands.number =
      matrix.rescale_rows(request.operation, rows, columns, {blocks[0].data(), blocks[1].data()},
                          request.choice != 0 ? next : nullptr);
  if (request.choice != 0) gather(next, operands.reals);
}

template <class T>
void Service<T>::serve_doubled_residual(const Request& request, Operands<T>& operands) {
  const auto [b, x, r] = vectors(1);
  scatter(operands.b.data(), b.data());
  scatter(operands.x.data(), x.data());
  const Index order = matrix.block().order();
  Array<Real<T>> sizes;
  Array<Index> labels;
  Array<Index> null_rows;
  std::vector<ComponentNorms> norms;
  ranks.together([&] {
    sizes.resize(order);
    if (request.count > 0) labels.assign(order, 0);
    norms.resize(request.count);
  });
  if (request.count > 0) {
    scatter(operands.components, labels.data());
    ranks.together(
        [&] { null_rows = indices_where(order, [&](Index i) { return labels[i] < 0; }); });
    for (const Index i : null_rows) labels[i] = ~labels[i];
  }
  const RowTest<T> test{nullptr,
                        request.tolerance,
                        {labels.data(), request.count},
                        null_rows.data(),
                        static_cast<Index>(null_rows.size())};
  matrix.doubled_residual(request.operation, test, b.data(), x.data(), r.data(), sizes.data(),
                          norms);
  std::copy_n(norms.begin(), operands.component_norms.size(), operands.component_norms.begin());
  gather<T>(r.data(), operands.y.data());
  gather<Real<T>>(sizes.data(), operands.reals);
}

#define FROND_INSTANTIATE(T) template class Service<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
