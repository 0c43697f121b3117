#include "numeric/blocks/block_factors.hpp"

#include "numeric/blocks/part_progress.hpp"
#include "numeric/front_times.hpp"
#include "numeric/summaries.hpp"
#include "numeric/target.hpp"

namespace frond::detail {
namespace {

using Outcome = FactorSummary::Outcome;

constexpr std::size_t scratch_alignment = 256;

// Adds the outcome of the block that begins at position `first`.
void merge(const FactorSummary& block, const BlockPlan& plan, Index first, FactorSummary& total) {
  if (total.outcome == Outcome::complete) total.outcome = block.outcome;
  for (const auto [row, column] : block.null_pivots)
    total.null_pivots.push_back({plan.row_order[first + row], plan.column_order[first + column]});
  add_costs(total, block);
  total.layout_changed = total.layout_changed || block.layout_changed;
}

template <class T>
class LuBlocks final : public BlockFactors<T> {
 public:
  LuBlocks(const Backend<T>& backend, std::shared_ptr<const BlockPlan> plan,
           std::unique_ptr<BlockSweeps<T>> sweeps)
      : plan_(std::move(plan)), sweeps_(std::move(sweeps)) {
    for (const FrontalBlock& block : plan_->frontal)
      frontal_.push_back(backend.make_factors(block.plan, Method::lu));
  }

  FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting,
                       Progress& progress) override {
    const auto share = [&](double flops) { return flops / std::max(plan_->factor_flops, 1.0); };
    Progress of_sweeps = part_of(progress, share(plan_->scalar.flops));
    FactorSummary total = sweeps_->factor(a, pivoting, of_sweeps);
    FrontTimes* times = progress.front_times();
    if (times) times->blocks.assign(frontal_.size(), {});
    for (std::size_t f = 0; f < frontal_.size() && total.outcome == Outcome::complete; ++f) {
      const auto& [block, plan, first_front] = plan_->frontal[f];
      if (times) times->blocks[f].fronts.resize(plan->tree.front_count());
      Progress of_block =
          part_of(progress, share(plan->factor_flops), times ? &times->blocks[f] : nullptr);
      const ScaledValues<T> own{a.values, sweeps_->scales(f, 0), sweeps_->scales(f, 1)};
      merge(frontal_[f]->factor(own, pivoting, of_block), *plan_, plan_->first[block], total);
    }
    std::ranges::sort(total.null_pivots, {}, &NullPivot::row);
    return total;
  }

  std::optional<FactorSummary> factor_with_old_scales(const ScaledValues<T>& a,
                                                      const Pivoting& pivoting) override {
    return frontal_.empty() ? sweeps_->factor_with_old_scales(a, pivoting) : std::nullopt;
  }

  [[nodiscard]] SparseFactors<T> export_sparse(
      Callback<const Factors<T>&> export_frontal) const override {
    for (const auto& factors : frontal_) export_frontal(*factors);
    return dynamic_cast<const HostBlockSweeps<T>&>(*sweeps_).export_sparse();
  }

  void import_sparse(const SparseFactors<T>& from, const ScaledValues<T>& a,
                     FrontalImport<T> import_frontal) override {
    dynamic_cast<HostBlockSweeps<T>&>(*sweeps_).import_sparse(from, a);
    for (std::size_t f = 0; f < frontal_.size(); ++f)
      import_frontal(f, *frontal_[f], {nullptr, sweeps_->scales(f, 0), sweeps_->scales(f, 1)});
  }

  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const override {
    std::size_t largest = 0;
    for (const auto& factors : frontal_)
      largest = std::max(largest, factors->scratch_bytes(std::min(rhs_count, most_block_columns)));
    return own_scratch(rhs_count) + largest;
  }

  void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch,
             Stream stream) const override {
    for (Offset j = 0; j < b.columns(); j += most_block_columns) {
      const Offset count = std::min(b.columns() - j, most_block_columns);
      const auto solve = [&](std::size_t f, Operation way, DenseView<T> v) {
        frontal_[f]->apply(way, v, v, scratch + own_scratch(count), stream);
      };
      sweeps_->apply(operation, columns_of(b, j, count), columns_of(x, j, count), scratch, stream,
                     solve);
    }
  }

  [[nodiscard]] ScaledDeterminant determinant() const override {
    ScaledDeterminant result = sweeps_->determinant();
    for (const auto& factors : frontal_) {
      const ScaledDeterminant part = factors->determinant();
      result.log_magnitude += part.log_magnitude;
      result.phase *= part.phase;
    }
    result.phase /= std::abs(result.phase);
    return result;
  }

 private:
  [[nodiscard]] std::size_t own_scratch(Offset rhs_count) const {
    return round_up(sweeps_->scratch_bytes(std::min(rhs_count, most_block_columns)),
                    scratch_alignment);
  }

  std::shared_ptr<const BlockPlan> plan_;
  std::unique_ptr<BlockSweeps<T>> sweeps_;
  std::vector<std::unique_ptr<Factors<T>>> frontal_;
};

}  // namespace

template <class T>
std::unique_ptr<BlockFactors<T>> make_block_factors(const Backend<T>& backend,
                                                    std::shared_ptr<const BlockPlan> plan,
                                                    std::unique_ptr<BlockSweeps<T>> sweeps) {
  return std::make_unique<LuBlocks<T>>(backend, std::move(plan), std::move(sweeps));
}

#define FROND_INSTANTIATE(T)                                    \
  template std::unique_ptr<BlockFactors<T>> make_block_factors( \
      const Backend<T>&, std::shared_ptr<const BlockPlan>, std::unique_ptr<BlockSweeps<T>>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
