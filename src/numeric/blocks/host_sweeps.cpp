// The host's substitution over the blocks of a plan. Its working vector is indexed by column, and
// scaled: it holds the solution, or for the transpose the right-hand side.
#include "numeric/blocks/block_factors.hpp"
#include "numeric/blocks/block_sweeps.hpp"
#include "numeric/matrix/keeper.hpp"
#include "numeric/scalar/ldl.hpp"
#include "numeric/scalar/lu.hpp"
#include "numeric/target.hpp"
#include "symbolic/lists.hpp"

namespace frond::detail {
namespace host {
namespace {

// What ties a frontal block to the rest: its couplings, by row, and its scales.
template <class T>
class FrontalLink {
  using R = Real<T>;

 public:
  FrontalLink(const std::shared_ptr<Executor>& executor, const Pattern& by_row,
              const BlockPlan& plan, std::span<const Index> block_of_column, Index block)
      : size_(plan.positions(block).size()),
        rows_(plan.row_order.data() + plan.first[block]),
        columns_(plan.column_order.data() + plan.first[block]),
        entries_(collect_lists(size_,
                               [&](Index k, const auto& emit) {
                                 const Index row = rows_[k];
                                 for (Index e = by_row.offsets[row]; e < by_row.offsets[row + 1];
                                      ++e) {
                                   if (block_of_column[by_row.columns[e]] != block) emit(e);
                                 }
                               })),
        sources_(tabulate<Index>(entries_.offsets.back(),
                                 [&](Index k) { return by_row.columns[entries_.items[k]]; })),
        values_(executor, sources_.size()),
        scales_(executor, 2 * std::size_t(size_)) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] R* scales(int side) const { return scales_.data() + side * std::size_t(size_); }

  [[nodiscard]] std::span<T> values() const { return {values_.data(), values_.size()}; }

  void load_scales(const ScaledValues<T>& a) {
    for_each_index(size_, item_grain, [&](Index k) {
      scales(0)[k] = a.row_scale[rows_[k]];
      scales(1)[k] = a.column_scale[columns_[k]];
    });
  }

  // Returns whether the scaled couplings are finite.
  bool load(const ScaledValues<T>& a) {
    load_scales(a);
    for_each_index(entries_.offsets.back(), item_grain, [&](Index k) {
      values_.data()[k] = a.values[entries_.items[k]] * a.column_scale[sources_[k]];
    });
    return all_finite(values_.data(), entries_.offsets.back());
  }

  // The two steps around the block's own solve, whose vectors are `v`.
  template <int Width>
  void enter(ColumnGroup<const T, Width> b, const Lanes<T, Width>* w,
             ColumnGroup<T, Width> v) const {
    for_each_index(size_, item_grain, [&](Index k) {
      v.store(k, couplings().subtract_from(b.load(rows_[k], 1), k, w), 1);
    });
  }
  template <int Width>
  void leave(ColumnGroup<T, Width> v, Lanes<T, Width>* w) const {
    for_each_index(size_, item_grain, [&](Index k) { w[columns_[k]] = v.load(k, unscaling(k)); });
  }

  template <int Width>
  void enter_transposed(const Lanes<T, Width>* w, ColumnGroup<T, Width> v) const {
    for_each_index(size_, item_grain, [&](Index k) { v.store(k, w[columns_[k]], unscaling(k)); });
  }
  template <int Width>
  void leave_transposed(ColumnGroup<T, Width> v, Lanes<T, Width>* w,
                        ColumnGroup<T, Width> x) const {
    for (Index k = 0; k < size_; ++k) {
      const Lanes<T, Width> z = v.load(k, 1);
      couplings().spread(z, couplings().row(k), w);
      x.store(rows_[k], z, 1);
    }
  }

 private:
  [[nodiscard]] RowsView<T> couplings() const {
    return {entries_.offsets.data(), sources_.data(), values_.data()};
  }
  [[nodiscard]] R unscaling(Index k) const { return scales(1)[k] == 0 ? 0 : 1 / scales(1)[k]; }

  Index size_;
  const Index* rows_;
  const Index* columns_;
  Lists entries_;         // of the matrix
  Array<Index> sources_;  // their columns
  Buffer<T> values_;      // scaled by column
  Buffer<R> scales_;
};

template <class T>
class HostSweeps final : public HostBlockSweeps<T> {
  using typename BlockSweeps<T>::FrontalSolve;

 public:
  HostSweeps(const std::shared_ptr<Executor>& executor, const Pattern& by_row,
             const BlockPlan& plan)
      : n_(plan.n()), lu_(executor, by_row, plan) {
    if (plan.frontal.empty()) return;
    const Array<Index> block_of_column = blocks_of(plan, plan.column_order);
    for (const FrontalBlock& frontal : plan.frontal) {
      links_.emplace_back(executor, by_row, plan, block_of_column, frontal.block);
      largest_ = std::max(largest_, links_.back().size());
    }
  }

  FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting,
                       Progress& progress) override {
    column_scale_ = a.column_scale;
    for (FrontalLink<T>& link : links_) {
      if (!link.load(a)) return ended_by(FactorSummary::Outcome::not_finite);
    }
    std::optional<FactorSummary> summary = lu_.refactor(a, pivoting, false);
    return summary ? *std::move(summary) : lu_.search(a, pivoting, progress);
  }

  std::optional<FactorSummary> factor_with_old_scales(const ScaledValues<T>& a,
                                                      const Pivoting& pivoting) override {
    column_scale_ = a.column_scale;
    return lu_.refactor(a, pivoting, true);
  }

  [[nodiscard]] SparseFactors<T> export_sparse() const override {
    SparseFactors<T> out = lu_.export_sparse();
    for (const FrontalLink<T>& link : links_)
      out.couplings.insert(out.couplings.end(), link.values().begin(), link.values().end());
    return out;
  }

  void import_sparse(const SparseFactors<T>& from, const ScaledValues<T>& a) override {
    column_scale_ = a.column_scale;
    lu_.import_sparse(from, a);
    const T* next = from.couplings.data();
    for (FrontalLink<T>& link : links_) {
      link.load_scales(a);
      std::copy_n(next, link.values().size(), link.values().data());
      next += link.values().size();
    }
  }

  [[nodiscard]] const Real<T>* scales(std::size_t frontal, int side) const override {
    return links_[frontal].scales(side);
  }

  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const override {
    const Offset lanes = rhs_count < least_group ? rhs_count : round_up(rhs_count, group_width<T>);
    return sizeof(T) * std::min(lanes, pass_columns()) * (Offset{n_} + largest_);
  }

  void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch,
             Stream /*stream*/, FrontalSolve solve) const override {
    for (Offset j = 0; j < b.columns(); j += pass_columns()) {
      const Offset count = std::min(b.columns() - j, pass_columns());
      const auto pass =
          count < least_group ? &HostSweeps::pass<1> : &HostSweeps::pass<group_width<T>>;
      (this->*pass)(operation, columns_of(b, j, count), columns_of(x, j, count), scratch, solve);
    }
  }

  [[nodiscard]] ScaledDeterminant determinant() const override { return lu_.determinant(); }

 private:
  // Fronts gain from wide passes. Without them, one group at a time stays in the cache.
  [[nodiscard]] Offset pass_columns() const {
    return links_.empty() ? group_width<T> : most_block_columns;
  }

  void scale_in_place(T* x) const {
    for_each_index(n_, item_grain, [x, scale = column_scale_](Index i) { x[i] *= scale[i]; });
  }

  template <int Width>
  void pass(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch,
            FrontalSolve solve) const {
    using Row = Lanes<T, Width>;
    const Offset count = b.columns();
    // One solution is built where it is to end, unless b lies there.
    const bool in_x = count == 1 && operation == Operation::plain && b.data() != x.data();
    Row* vectors = in_x ? reinterpret_cast<Row*>(x.data()) : reinterpret_cast<Row*>(scratch);
    const auto each_group = [&](const auto& body) {
      for (Offset j = 0; j < count; j += Width) body(j, vectors + j / Width * n_);
    };
    const auto frontal_vectors = [&](std::size_t f) {
      T* behind = reinterpret_cast<T*>(scratch) + round_up<Offset>(count, Width) * n_;
      return DenseView<T>(behind, links_[f].size(), count, links_[f].size());
    };
    if (operation == Operation::plain) {
      for (std::size_t f = 0;; ++f) {
        each_group([&](Offset j, Row* w) { lu_.template solve<Width>(f, {b, j}, w); });
        if (f == links_.size()) break;
        const DenseView<T> v = frontal_vectors(f);
        each_group([&](Offset j, Row* w) { links_[f].template enter<Width>({b, j}, w, {v, j}); });
        solve(f, Operation::plain, v);
        each_group([&](Offset j, Row* w) { links_[f].template leave<Width>({v, j}, w); });
      }
      each_group([&](Offset j, Row* w) {
        const ColumnGroup<T, Width> to(x, j);
        if (in_x) return scale_in_place(x.data());
        for_each_index(n_, item_grain, [&](Index i) { to.store(i, w[i], column_scale_[i]); });
      });
      return;
    }
    // A^H x = b is A^T conj(x) = conj(b).
    const bool adjoint = operation == Operation::adjoint;
    each_group([&](Offset j, Row* w) {
      const ColumnGroup<const T, Width> from(b, j, adjoint);
      for_each_index(n_, item_grain, [&](Index i) { w[i] = from.load(i, column_scale_[i]); });
    });
    for (std::size_t f = links_.size();;) {
      each_group([&](Offset j, Row* w) {
        lu_.template solve_transposed<Width>(f, w, {x, j, adjoint});
      });
      if (f-- == 0) break;
      const DenseView<T> v = frontal_vectors(f);
      each_group([&](Offset j, Row* w) { links_[f].template enter_transposed<Width>(w, {v, j}); });
      solve(f, Operation::transpose, v);
      each_group([&](Offset j, Row* w) {
        links_[f].template leave_transposed<Width>({v, j}, w, {x, j, adjoint});
      });
    }
  }

  Index n_;
  ScalarLu<T> lu_;
  std::vector<FrontalLink<T>> links_;
  Index largest_ = 0;  // of the frontal blocks
  const Real<T>* column_scale_ = nullptr;
};

}  // namespace
}  // namespace host

template <class T>
std::unique_ptr<BlockFactors<T>> make_host_block_factors(const Backend<T>& backend,
                                                         const Pattern& by_row,
                                                         std::shared_ptr<const BlockPlan> plan,
                                                         Method method) {
  if (method != Method::lu)
    return std::make_unique<host::ScalarLdl<T>>(backend.executor(), by_row, plan, method);
  if (const auto* keeper = dynamic_cast<const BlockKeeper<T>*>(&backend))
    return keeper->make_block_factors(std::move(plan));
  auto sweeps = std::make_unique<host::HostSweeps<T>>(backend.executor(), by_row, *plan);
  return make_block_factors<T>(backend, std::move(plan), std::move(sweeps));
}

std::size_t predict_host_block_bytes(const BlockPlan& plan, std::size_t scalar_bytes) {
  const ScalarSize& size = plan.scalar;
  const std::size_t entry = scalar_bytes + sizeof(Index);
  if (plan.symmetric) {
    return host::room_for(size.upper) * (entry + sizeof(Index)) +
           size.pivots * (4 * entry + sizeof(Index));
  }
  return host::room_for(size.lower + size.upper + plan.coupling_nnz) * entry +
         size.pivots * (entry + 3 * sizeof(Index)) + plan.n() * (entry + 2 * scalar_bytes);
}

#define FROND_INSTANTIATE(T)                                         \
  template std::unique_ptr<BlockFactors<T>> make_host_block_factors( \
      const Backend<T>&, const Pattern&, std::shared_ptr<const BlockPlan>, Method);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
