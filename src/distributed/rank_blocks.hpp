// One rank's share of LU by the blocks of a triangular form, or without fronts.
//
// The frontal blocks are factored in turn, each as a tree of its own. The other rows and the
// couplings are shared out by steps. A substitution passes through those from rank to rank, so it
// takes as long as on one process, and each rank keeps a whole vector for it.
#pragma once

#include <optional>

#include "distributed/rank_factors.hpp"
#include "distributed/row_elimination.hpp"

namespace frond::detail::mpi {

template <class T>
class RankBlocks final : public RankInverse<T> {
 public:
  using R = Real<T>;

  explicit RankBlocks(const RankSetting<T>& setting) : setting_(setting), ranks_(setting.ranks) {}

  // Shares out the first rank's plan. Collective.
  void lay_out(const BlockPlan* plan, const TwoWayPattern* pattern);

  void drop() override;
  FactorSummary factor(Method method, const Pivoting& pivoting,
                       const std::array<const R*, 2>& scales) override;
  void apply(Operation operation, DenseView<const T> b, DenseView<T> x) override;
  [[nodiscard]] ScaledDeterminant determinant() override;

 private:
  class Sweeps;

  // Calls `body(steps)` for this rank's steps in each stage that is frontal, or in each that is
  // not.
  template <class Body>
  void for_own_steps(bool frontal, const Body& body) const {
    for (const auto [kind, steps] : layout_.stages) {
      const Range own{std::max(steps.begin, layout_.own.begin),
                      std::min(steps.end, layout_.own.end)};
      if (own.size() > 0 && frontal == (kind == Stage::Kind::frontal_block)) body(own);
    }
  }
  void load_scales(const std::array<const R*, 2>& scales);
  FactorSummary factor_rows(const Pivoting& pivoting);

  RankSetting<T> setting_;
  Ranks& ranks_;
  BlockLayout layout_;
  Route entries_;
  Route to_steps_;  // from the rows of A
  std::vector<std::unique_ptr<RankFactors<T>>> frontal_;

  // Of the own steps. Those of the rows of frontal blocks are 1, once those have been factored.
  Array<R> row_scales_;
  Array<R> column_scales_;  // of all positions
  std::optional<RowFactors<T>> rows_;
  Buffer<T> vectors_;
};

}  // namespace frond::detail::mpi
