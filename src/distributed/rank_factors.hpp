// One rank's share of the factors: its subtrees, which a back end factors behind the seam of
// numeric/subtrees.hpp, and its blocks of the shared fronts above them.
#pragma once

#include "distributed/own_subtrees.hpp"
#include "distributed/rank_inverse.hpp"
#include "distributed/row_matrix.hpp"

namespace frond::detail::mpi {

// What all the factors of one rank have in common.
template <class T>
struct RankSetting {
  Ranks& ranks;
  Groups& groups;
  RowMatrix<T>& matrix;
  const Target<T>* gpu;  // for the subtrees, or null
  DeviceMessages& messages;
};

// Of one tree of fronts, which is the whole matrix or one of its diagonal blocks.
template <class T>
class RankFactors final : public RankInverse<T> {
 public:
  using R = Real<T>;

  // All in the setting must outlive it. This is not collective.
  explicit RankFactors(const RankSetting<T>& setting)
      : ranks_(setting.ranks),
        groups_(setting.groups),
        matrix_(setting.matrix),
        gpu_(setting.gpu),
        messages_(setting.messages) {}

  // Shares out the first rank's plan. Row or column i of that is row `first + i` of the vectors,
  // which `owners` shares out. The `holder` is as for `deal_out`.
  void lay_out(const Plan* plan, const Shares& owners, Index first = 0, int holder = none);

  void drop() override;
  FactorSummary factor(Method method, const Pivoting& pivoting,
                       const std::array<const R*, 2>& scales) override;
  void apply(Operation operation, DenseView<const T> b, DenseView<T> x) override;
  [[nodiscard]] ScaledDeterminant determinant() override;

  // As `factor`, with the outcome of this rank alone.
  FactorSummary factor_share(Method method, const Pivoting& pivoting,
                             const std::array<const R*, 2>& scales);
  // This is not collective.
  void add_pivots(OwnPivots& own) const;

 private:
  [[nodiscard]] const AssemblyTree& tree() const { return local_->plan.tree; }
  [[nodiscard]] int sides() const { return local_->plan.symmetric ? 1 : 2; }
  [[nodiscard]] bool is_shared(Index f) const { return shared_place_[f] != none; }

  void lay_out_vectors(const Shares& owners);
  std::unique_ptr<Outbox<T>> factor_subtrees(const ScaledValues<T>& a, Pivoting pivoting,
                                             FactorSummary& summary);
  bool inherit(const Workshop<T>& shop, SharedFront<T>& front, std::array<Array<Index>, 2>& labels);
  void list_contributions(const SharedFront<T>& front, std::vector<Contribution<T>>& contributions,
                          std::vector<Array<Index>>& places) const;
  void reserve_vectors(Index columns);

  Ranks& ranks_;
  Groups& groups_;
  RowMatrix<T>& matrix_;
  const Target<T>* gpu_;
  DeviceMessages& messages_;
  bool any_gpu_ = false;  // among the ranks

  std::shared_ptr<LocalTree> local_;
  const Plan* whole_ = nullptr;  // on the first rank
  double planned_time_ = 0;      // of the whole tree
  host::Kernels<T> kernels_{};   // the same on every rank
  Index own_count_ = 0;          // of the vectors' rows
  Array<Index> shared_place_;    // of each local front in `shared_`
  Route entries_;
  // For the rows and the columns of A: to every local position, and to those at home here. A shared
  // position's home is the rank that has its column.
  std::array<Route, 2> to_positions_;
  std::array<Route, 2> to_homes_;

  Method method_ = Method::lu;
  std::array<Array<R>, 2> scales_;
  std::unique_ptr<OwnSubtrees<T>> subtrees_;
  std::vector<SharedFront<T>> shared_;
  Buffer<T> values_;

  Index vector_rows_ = 0;     // the local positions, and the spare rows
  Index vector_columns_ = 0;  // that there is room for
  Buffer<T> vectors_;
  Buffer<T> work_;
  std::vector<MPI_Request> requests_;
};

}  // namespace frond::detail::mpi
