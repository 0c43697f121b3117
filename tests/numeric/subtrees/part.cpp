#include "numeric/subtrees/part.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/gpu.hpp"
#include "gpu/multifrontal/plans.hpp"

namespace frond::detail::test {
namespace {

std::span<const Complex> entries_of(const Dense& a) {
  return {a.view().data(), static_cast<std::size_t>(a.rows() * a.columns())};
}

template <class T>
std::shared_ptr<Backend<T>> open_backend(Device device) {
  const auto host = make_host_executor(Context::cpu().with_threads(3));
  if (device == Device::cpu) return make_host_backend<T>(host);
  const Index rows = device == Device::hybrid ? 100 : 0;
  return gpu::make_backend<T>(gpu::make_executor(Context::gpu()), host,
                              [=](const Plan& plan) { return small_subtrees(plan.tree, rows); });
}

template <class T>
class TypedPart final : public Part {
 public:
  TypedPart(Device device, const Problem& problem, const TreePart& part)
      : problem_(problem),
        backend_(open_backend<T>(device)),
        factors_(backend_->make_subtree_factors(problem.plan, problem.method, part)) {}

  FactorSummary factor(const std::vector<Piece>& imports, Memory memory) override {
    const auto executor =
        memory == Memory::host ? make_host_executor(Context::cpu()) : backend_->executor();
    std::vector<Buffer<T>> panels;
    const auto keep = [&](const Dense& panel) {
      return panels.emplace_back(send<T>(entries_of(panel), executor)).data();
    };
    std::vector<Import<T>> list;
    list.reserve(imports.size());
    for (const Piece& piece : imports) {
      list.push_back({piece.shape.delayed,
                      {keep(piece.lower), keep(piece.upper), piece.lower.rows(), piece.rows.data(),
                       piece.columns.data()}});
    }
    const Buffer<T> values = send<T>(problem_.values, backend_->executor());
    row_scale_ = send<Real<T>>(problem_.row_scale, backend_->executor());
    column_scale_ = send<Real<T>>(problem_.column_scale, backend_->executor());
    Progress unwatched;
    return factors_->factor_with(list, {values.data(), row_scale_.data(), column_scale_.data()},
                                 {.threshold = 0.4, .null_tolerance = 1e-30}, unwatched);
  }

  [[nodiscard]] Piece view(Index f) const override {
    const FrontShape shape = factors_->shape(f);
    std::vector<T> inverse_d(2 * shape.pivots);
    Piece piece = read(f, shape.pivots + shape.delayed, shape.pivots, [&](const Panels<T>& out) {
      factors_->view_front(f, out, inverse_d.data());
    });
    piece.inverse_d.assign(inverse_d.begin(), inverse_d.end());
    return piece;
  }

  [[nodiscard]] Piece contribution(Index root) const override {
    const Index delayed = factors_->shape(root).delayed;
    Piece piece = read(root, delayed, delayed + problem_.plan->tree.boundary_count(root),
                       [&](const Panels<T>& out) { factors_->export_contribution(root, out); });
    for (Index j = 0; j < piece.upper.columns(); ++j) piece.upper(j, j) = NAN;
    return piece;
  }

  void sweep(Sweep sweep, const TreePart& part, Operation operation, const Dense& y,
             Dense& x) const override {
    const auto sweeps = factors_->sweeps(part);
    const Buffer<T> sent = send<T>(entries_of(y), backend_->executor());
    change(x, sweeps->scratch_bytes(x.columns()), [&](DenseView<T> view, std::byte* scratch) {
      if (sweep == Sweep::forward) return sweeps->forward(operation, view, scratch, nullptr);
      if (sweep == Sweep::backward) return sweeps->backward(operation, view, scratch, nullptr);
      sweeps->diagonal(operation, dense(sent.data(), y.rows(), y.columns()), view, nullptr);
    });
  }

  [[nodiscard]] Dense apply(Operation operation, const Dense& b) const override {
    Dense x = b;
    change(x, factors_->scratch_bytes(b.columns()), [&](DenseView<T> view, std::byte* scratch) {
      factors_->apply(operation, view, view, scratch, nullptr);
    });
    return x;
  }

 private:
  template <class X, class From>
  static Buffer<X> send(const From& from, const std::shared_ptr<Executor>& executor) {
    std::vector<X> narrow;
    narrow.reserve(from.size());
    for (const auto entry : from) {
      if constexpr (is_complex<X>) {
        narrow.push_back(static_cast<X>(entry));
      } else {
        narrow.push_back(static_cast<X>(std::real(entry)));
      }
    }
    return {executor, std::span<const X>(narrow)};
  }

  // Runs `body` on x in the back end's memory, with scratch that is full of NaN.
  template <class Body>
  void change(Dense& x, std::size_t scratch_bytes, const Body& body) const {
    const Buffer<T> sent = send<T>(entries_of(x), backend_->executor());
    const Buffer<std::byte> scratch(backend_->executor(),
                                    std::vector(scratch_bytes, std::byte{0xff}));
    body(dense(sent.data(), x.rows(), x.columns()), scratch.data());
    std::vector<T> result(sent.size());
    backend_->executor()->copy(result.data(), sent.data(), sent.size());
    std::ranges::copy(result, x.view().data());
  }

  template <class Write>
  [[nodiscard]] Piece read(Index f, Index before_boundary, Index columns,
                           const Write& write) const {
    const std::span<const Index> boundary = problem_.plan->tree.boundary(f);
    std::vector<Index> rows(before_boundary);
    rows.insert(rows.end(), boundary.begin(), boundary.end());
    const Offset size = std::ssize(rows);
    Piece piece{factors_->shape(f), rows, rows, Dense(size, columns), Dense(size, columns)};
    const Offset stride = size + 3;
    std::vector<T> lower(stride * columns);
    std::vector<T> upper(stride * columns);
    write({lower.data(), upper.data(), stride, piece.rows.data(), piece.columns.data()});

    const bool lu = problem_.method == Method::lu;
    if (!lu) piece.columns = piece.rows;
    for (Offset j = 0; j < columns; ++j) {
      for (Offset i = 0; i < size; ++i) {
        piece.lower(i, j) = i < j ? Complex(NAN) : Complex(lower[i + j * stride]);
        piece.upper(i, j) =
            i < j || !lu ? problem_.mirror(piece.lower(i, j)) : Complex(upper[i + j * stride]);
      }
    }
    return piece;
  }

  const Problem& problem_;
  std::shared_ptr<Backend<T>> backend_;
  std::unique_ptr<SubtreeFactors<T>> factors_;
  Buffer<Real<T>> row_scale_;
  Buffer<Real<T>> column_scale_;
};

template <class T>
std::unique_ptr<Part> make_typed(Device device, const Problem& problem, const TreePart& part) {
  return std::make_unique<TypedPart<T>>(device, problem, part);
}

}  // namespace

std::unique_ptr<Part> make_part(Device device, const Problem& problem, const TreePart& part) {
  const auto make = problem.complex
                        ? (problem.single ? make_typed<std::complex<float>> : make_typed<Complex>)
                        : (problem.single ? make_typed<float> : make_typed<double>);
  return make(device, problem, part);
}

}  // namespace frond::detail::test
