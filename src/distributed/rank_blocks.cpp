#include "distributed/rank_blocks.hpp"

#include <algorithm>

#include "numeric/determinant.hpp"

namespace frond::detail::mpi {
namespace {

// Each shared tree keeps 1.4 MB of buffers on every rank. So of several trees, those with fewer
// entries than this stay whole.
constexpr Offset least_shared_nnz = 1'000'000;

}  // namespace

template <class T>
void RankBlocks<T>::drop() {
  for (const auto& block : frontal_) block->drop();
  rows_.reset();
  vectors_ = {};
}

template <class T>
void RankBlocks<T>::lay_out(const BlockPlan* plan, const TwoWayPattern* pattern) {
  frontal_.clear();
  drop();
  const RowBlock& matrix = setting_.matrix.block();
  layout_.deal(ranks_, plan, ranks_.is_first() ? &pattern->by_row : nullptr, matrix.rows);
  entries_ = Route::in_order(ranks_, matrix.entries, std::array{std::span(layout_.entries)});
  const Range own = layout_.own;
  Array<Index> places;
  ranks_.together([&] {
    places = tabulate<Index>(own.size(), std::identity());
    row_scales_.resize(own.size());
    column_scales_.resize(layout_.n());
  });
  to_steps_ = Route::to_places(ranks_, matrix.rows,
                               std::span(layout_.orders[0]).subspan(own.begin, own.size()), places);
  for (const auto [kind, steps] : layout_.stages) {
    if (kind != Stage::Kind::frontal_block) continue;
    const Plan* tree = ranks_.is_first() ? plan->frontal[frontal_.size()].plan.get() : nullptr;
    const bool small =
        tree != nullptr && plan->frontal.size() > 1 && tree->factor_nnz < least_shared_nnz;
    ranks_.together([&] { frontal_.push_back(std::make_unique<RankFactors<T>>(setting_)); });
    frontal_.back()->lay_out(tree, layout_.steps, steps.begin,
                             small ? layout_.steps.owner(steps.begin) : none);
  }
}

template <class T>
void RankBlocks<T>::load_scales(const std::array<const R*, 2>& scales) {
  const Shares& rows = setting_.matrix.block().rows;
  const Range own = rows.of(ranks_.rank());
  to_steps_.template fetch<R>(ranks_, dense(scales[0], own.size()), row_scales_);
  Array<R> whole;
  ranks_.together([&] { whole.resize(layout_.n()); });
  std::copy_n(scales[1], own.size(), whole.begin() + own.begin);
  ranks_.complete(rows, whole.data());
  for (Index k = 0; k < layout_.n(); ++k) column_scales_[k] = whole[layout_.orders[1][k]];
}

template <class T>
FactorSummary RankBlocks<T>::factor_rows(const Pivoting& pivoting) {
  const Index first = layout_.own.begin;
  for_own_steps(true, [&](Range steps) {
    std::fill_n(row_scales_.begin() + (steps.begin - first), steps.size(), 1);
  });
  const std::shared_ptr<Executor>& executor = setting_.matrix.host().executor();
  const Pattern& pattern = layout_.pattern;
  Buffer<T> arrived;
  Buffer<T> scaled;
  ranks_.together([&] {
    arrived = {executor, pattern.columns.size()};
    scaled = {executor, pattern.columns.size()};
    if (!rows_) rows_.emplace(executor, layout_);
  });
  entries_.fetch_in_order(ranks_, setting_.matrix.values(), arrived.data());
  for (Index i = 0; i < pattern.n(); ++i) {
    for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e) {
      scaled.data()[e] =
          arrived.data()[layout_.entries[e]] * row_scales_[i] * column_scales_[pattern.columns[e]];
    }
  }
  arrived = {};
  return eliminate_rows(ranks_, executor, layout_, scaled.data(), pivoting, *rows_);
}

template <class T>
FactorSummary RankBlocks<T>::factor(Method method, const Pivoting& pivoting,
                                    const std::array<const R*, 2>& scales) {
  load_scales(scales);
  std::vector<FactorSummary> parts;
  ranks_.together([&] { parts.reserve(frontal_.size() + 1); });
  bool sound = true;
  for (auto block = frontal_.begin(); sound && block != frontal_.end(); ++block) {
    parts.push_back((*block)->factor_share(
        method, pivoting, {row_scales_.data(), column_scales_.data() + layout_.own.begin}));
    sound = !ranks_.any(parts.back().outcome != FactorSummary::Outcome::complete);
  }
  if (sound) parts.push_back(factor_rows(pivoting));
  FactorSummary whole = combine_summaries(ranks_, parts);
  for (NullPivot& pivot : whole.null_pivots)
    pivot = {layout_.orders[0][pivot.row], layout_.orders[1][pivot.column]};
  std::ranges::sort(whole.null_pivots, {}, &NullPivot::row);
  return whole;
}

template <class T>
ScaledDeterminant RankBlocks<T>::determinant() {
  OwnPivots own;
  ranks_.together([&] {
    for (const auto& block : frontal_) block->add_pivots(own);
    for_own_steps(false, [&](Range steps) {
      for (Index k = steps.begin; k < steps.end; ++k) {
        divide_by_inverse(rows_->inverses.data()[k - layout_.own.begin], own.product);
        own.places.push_back({k, rows_->columns.data()[k]});
      }
    });
    for (auto& [row, column] : own.places) {
      row = layout_.orders[0][row];
      column = layout_.orders[1][column];
    }
  });
  return combine_pivots(ranks_, own, Method::lu);
}

#define FROND_INSTANTIATE(T) template class RankBlocks<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
