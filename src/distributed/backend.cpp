// The first rank's back end. What concerns vectors alone it leaves to the host's, and all else
// becomes a request to the ranks.
#include <malloc.h>

#include <algorithm>

#include "core/message.hpp"
#include "distributed/service.hpp"
#include "gpu/gpu.hpp"
#include "numeric/blocks/block_factors.hpp"
#include "numeric/matrix/keeper.hpp"

namespace frond::detail::mpi {
namespace {

template <class T>
Operation operation_of(const Csr<T>& a) {
  if (a.entry == nullptr) return Operation::plain;
  return a.conjugated ? Operation::adjoint : Operation::transpose;
}

// Calls `body(first, count)` for as many columns at a time as the ranks take.
template <class Body>
void for_each_chunk(Offset columns, const Body& body) {
  for (Offset first = 0; first < columns; first += widest_apply)
    body(first, static_cast<Index>(std::min<Offset>(widest_apply, columns - first)));
}

template <class T>
void recall_pattern(Service<T>& service) {
  Operands<T> operands;
  if (std::ssize(service.pattern->row_entry) != service.pattern->by_row.nnz())
    service.ask({Task::gather_pattern}, operands);
}

// The plan that the ranks have, of each layout.
using LaidOut = std::array<std::weak_ptr<const void>, 3>;

// The ranks have room for one set of factors, which is all that a solver has at a time.
template <class T>
class SpreadFactors final : public BlockFactors<T> {
 public:
  // One of the two plans is null.
  SpreadFactors(Service<T>& service, LaidOut& laid_out, std::shared_ptr<const Plan> tree,
                std::shared_ptr<const BlockPlan> blocks, Method method)
      : service_(service),
        layout_(blocks                 ? Layout::blocks
                : method == Method::lu ? Layout::general
                                       : Layout::symmetric),
        laid_out_(laid_out[static_cast<int>(layout_)]),
        tree_(std::move(tree)),
        blocks_(std::move(blocks)),
        method_(method) {}
  ~SpreadFactors() override { service_.factors().drop(); }

  FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting,
                       Progress& progress) override {
    if (tree_) forget_pattern();
    lay_out();
    Operands<T> operands{.scales = {a.row_scale, a.column_scale}};
    service_.ask({.task = Task::factor, .layout = layout_, .method = method_, .pivoting = pivoting},
                 operands);
    if (method_ == Method::lu && !operands.summary.null_pivots.empty()) recall_pattern(service_);
    progress.advance(1);
    return std::move(operands.summary);
  }
  std::optional<FactorSummary> factor_with_old_scales(const ScaledValues<T>& /*a*/,
                                                      const Pivoting& /*pivoting*/) override {
    return std::nullopt;
  }

  [[nodiscard]] SparseFactors<T> export_sparse(
      Callback<const Factors<T>&> /*frontal*/) const override {
    refuse({"distributed factors cannot be saved"});
  }
  void import_sparse(const SparseFactors<T>& /*from*/, const ScaledValues<T>& /*a*/,
                     FrontalImport<T> /*frontal*/) override {
    refuse({"distributed factors cannot be loaded"});
  }

  [[nodiscard]] std::size_t scratch_bytes(Offset /*rhs_count*/) const override { return 0; }

  void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* /*scratch*/,
             Stream /*stream*/) const override {
    for_each_chunk(b.columns(), [&](Offset first, Index count) {
      Operands<T> operands{.b = columns_of(b, first, count), .y = columns_of(x, first, count)};
      service_.ask({Task::apply, operation, count}, operands);
    });
  }

  [[nodiscard]] ScaledDeterminant determinant() const override {
    Operands<T> operands;
    service_.ask({Task::determinant}, operands);
    return operands.determinant;
  }

 private:
  void lay_out() {
    const auto plan = tree_ ? std::shared_ptr<const void>(tree_) : blocks_;
    if (laid_out_.lock() == plan) return;
    laid_out_.reset();
    if (blocks_) recall_pattern(service_);
    Operands<T> operands{.plan = tree_.get(), .block_plan = blocks_.get()};
    service_.ask({.task = Task::lay_out, .layout = layout_}, operands);
    laid_out_ = plan;
    if (blocks_) return;                      // a solver may leave those, and come back to them
    auto& dealt = const_cast<Plan&>(*tree_);  // which no other solver has
    dealt.lower = EntryMap();
    dealt.upper = EntryMap();
#if defined(__GLIBC__)
    malloc_trim(0);  // the factors have mappings of their own, and would not reuse these pages
#endif
  }

  void forget_pattern() const {
    (void)service_.partition->rows(Operation::plain);  // which is found once, from the pattern
    TwoWayPattern& pattern = *service_.pattern;
    for (Array<Index>* array :
         {&pattern.by_row.columns, &pattern.transposed.columns, &pattern.row_entry})
      *array = Array<Index>();
  }

  Service<T>& service_;
  Layout layout_;
  std::weak_ptr<const void>& laid_out_;
  std::shared_ptr<const Plan> tree_;
  std::shared_ptr<const BlockPlan> blocks_;
  Method method_;
};

template <class T>
class SpreadBackend final : public Backend<T>, public ValueKeeper, public BlockKeeper<T> {
  using R = Real<T>;
  using Sizes = typename RowMatrix<T>::Sizes;

 public:
  explicit SpreadBackend(Service<T>& service)
      : service_(service), host_(service.matrix.host().backend()) {}

  [[nodiscard]] const std::shared_ptr<Executor>& executor() const override {
    return host_.executor();
  }
  [[nodiscard]] std::unique_ptr<Factors<T>> make_factors(std::shared_ptr<const Plan> plan,
                                                         Method method) const override {
    return std::make_unique<SpreadFactors<T>>(service_, laid_out_, std::move(plan), nullptr,
                                              method);
  }
  [[nodiscard]] std::unique_ptr<BlockFactors<T>> make_block_factors(
      std::shared_ptr<const BlockPlan> plan) const override {
    return std::make_unique<SpreadFactors<T>>(service_, laid_out_, nullptr, std::move(plan),
                                              Method::lu);
  }
  [[nodiscard]] std::unique_ptr<SubtreeFactors<T>> make_subtree_factors(
      std::shared_ptr<const Plan> /*plan*/, Method /*method*/,
      const TreePart& /*part*/) const override {
    refuse({"the fronts of distributed factors cannot be opened"});
  }

  [[nodiscard]] Array<double> magnitudes() const override {
    recall_pattern(service_);
    return gather(Sizes::magnitudes);
  }
  [[nodiscard]] Array<double> differences(bool conjugated) const override {
    return gather(conjugated ? Sizes::conjugated_differences : Sizes::differences);
  }

  [[nodiscard]] ValueFacts inspect(const Csr<T>& /*a*/, const Index* mirror) const override {
    const ValueFacts facts = ask({.task = Task::inspect, .choice = mirror != nullptr}).facts;
    if (facts.first_not_finite != none) recall_pattern(service_);
    return facts;
  }
  void row_norms(const Csr<T>& a, R* norms) const override {
    ask({Task::row_norms, operation_of(a)}, {.reals = norms});
  }
  void diagonal_scale(const Csr<T>& /*a*/, R* scale) const override {
    ask({Task::diagonal_scale}, {.reals = scale});
  }
  int rescale_rows(const Csr<T>& a, const R* row_scale, const R* column_scale,
                   R* next) const override {
    const Request request{.task = Task::rescale_rows,
                          .operation = operation_of(a),
                          .choice = next != nullptr,
                          .layout = a.row_block != nullptr ? Layout::blocks : Layout::general};
    return static_cast<int>(ask(request, {.scales = {row_scale, column_scale},
                                          .reals = next,
                                          .blocks = {a.row_block, a.column_block}})
                                .number);
  }

  void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y) const override {
    for_each_chunk(x.columns(), [&](Offset first, Index count) {
      ask({Task::multiply, operation_of(a), count},
          {.x = columns_of(x, first, count), .y = columns_of(y, first, count)});
    });
  }
  void residual(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b, DenseView<const T> x,
                DenseView<T> r, std::span<ResidualNorms> norms) const override {
    for_each_chunk(x.columns(), [&](Offset first, Index count) {
      ask({Task::residual, operation_of(a), count, test.tolerance, r.data() != nullptr},
          {.b = columns_of(b, first, count),
           .x = columns_of(x, first, count),
           .y = columns_of(r, first, count),
           .norms = norms.subspan(first, count)});
    });
  }
  void doubled_residual(const Csr<T>& a, const RowTest<T>& test, const T* b, const T* x, T* r,
                        R* sizes, std::span<ComponentNorms> norms) const override {
    Array<Index> labels =
        tabulate<Index>(norms.empty() ? 0 : a.n, [&](Index i) { return test.components.of(i); });
    for (Index k = 0; k < test.null_count && !norms.empty(); ++k)
      labels[test.null_rows[k]] = ~labels[test.null_rows[k]];
    ask({Task::doubled_residual, operation_of(a), static_cast<Index>(norms.size()), test.tolerance},
        {.b = dense(b, a.n),
         .x = dense(x, a.n),
         .y = dense(r, a.n),
         .reals = sizes,
         .components = labels.data(),
         .component_norms = norms});
  }

  void largest(Index n, const T* x, Components components,
               std::span<double> maxima) const override {
    if (x != nullptr) return host_.largest(n, x, components, maxima);
    maxima[0] = ask({Task::largest_entry}).number;
  }
  void gather(const ValueMap& map, const T* input, T* values) const override {
    host_.gather(map, input, values);
  }
  void align(Index n, const T* direction, bool conjugated, const R* sizes, double factor,
             T* y) const override {
    host_.align(n, direction, conjugated, sizes, factor, y);
  }
  void scatter(Index count, const Index* places, const T* x, T* y) const override {
    host_.scatter(count, places, x, y);
  }
  void combine(Offset n, T alpha, const T* x, T beta, T* y) const override {
    host_.combine(n, alpha, x, beta, y);
  }
  void weigh(Index n, const T* x, const R* weights, bool divide, T* y) const override {
    host_.weigh(n, x, weights, divide, y);
  }

 private:
  Operands<T> ask(const Request& request, Operands<T> operands = {}) const {
    service_.ask(request, operands);
    return operands;
  }
  [[nodiscard]] Array<double> gather(Sizes sizes) const {
    return ask({.task = Task::gather_sizes, .choice = static_cast<int>(sizes)}).sizes;
  }

  Service<T>& service_;
  const Backend<T>& host_;
  mutable LaidOut laid_out_;
};

}  // namespace

template <class T>
TargetParts<T> make_target(Service<T>& service) {
  return {service.matrix.host().executor(), std::make_shared<SpreadBackend<T>>(service),
          gpu::make_executor};
}

#define FROND_INSTANTIATE(T) template TargetParts<T> make_target(Service<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
