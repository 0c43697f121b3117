// Solves with the factors of a whole tree.
#pragma once

#include <array>

#include "numeric/multifrontal/multifrontal.hpp"
#include "numeric/multifrontal/solve_layout.hpp"

namespace frond::detail::host {

template <class T>
class Substitution {
 public:
  Substitution(const Multifrontal<T>& factors, int threads);

  // Takes up a new factorization. Returns whether it needs more scratch than the last.
  bool follow(const ScaledValues<T>& a, const FactorSummary& summary);

  // As in `Factors`.
  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const;
  void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch) const;

 private:
  [[nodiscard]] Index width_for(Offset rhs_count) const;

  const Multifrontal<T>& factors_;
  SolveLayout layout_;
  bool delays_ = false;
  std::array<Array<Index>, 2> positions_;  // of each row and, for LU, each column of A
  std::array<const Real<T>*, 2> scales_{};
};

}  // namespace frond::detail::host
