// One rank's share of the factors of the whole matrix, and how the ranks' outcomes become one.
#pragma once

#include <array>
#include <vector>

#include "distributed/ranks.hpp"
#include "numeric/factors.hpp"

namespace frond::detail::mpi {

// The most right-hand sides of one `apply`.
inline constexpr Index widest_apply = 32;

// All but `drop` are collective. Outcomes are those of the first rank.
template <class T>
class RankInverse {
 public:
  virtual ~RankInverse() = default;

  // Frees the factors of this rank.
  virtual void drop() = 0;
  // Takes the scales of the own rows, and under LU of the own columns.
  virtual FactorSummary factor(Method method, const Pivoting& pivoting,
                               const std::array<const Real<T>*, 2>& scales) = 0;
  // x = op(A)^-1 b, on the own rows; x may be b.
  virtual void apply(Operation operation, DenseView<const T> b, DenseView<T> x) = 0;
  [[nodiscard]] virtual ScaledDeterminant determinant() = 0;
};

// The pivots that lie on one rank.
struct OwnPivots {
  ScaledDeterminant product;
  std::vector<std::array<Index, 2>> places;  // the row and the column of each, under LU
};

// These two are collective, and give their result to the first rank.

// Each rank has the summaries of some `parts`. Of Cholesky's failures, the earliest in the first
// rank's `order` counts.
FactorSummary combine_summaries(Ranks& ranks, std::span<const FactorSummary> parts,
                                std::span<const Index> order = {});
ScaledDeterminant combine_pivots(Ranks& ranks, const OwnPivots& own, Method method);

}  // namespace frond::detail::mpi
