// The host's forward and backward sweeps, and the fused solve with the factors of a whole tree.
#pragma once

#include <algorithm>
#include <array>

#include "numeric/dense/front.hpp"
#include "numeric/multifrontal/multifrontal.hpp"
#include "numeric/multifrontal/solve_layout.hpp"

namespace frond::detail::host {

// How an operation uses the factors. The forward sweep reads side `in`, and the backward sweep side
// `out`. Each works on the conjugates of the true vectors where its flag says so.
struct Orientation {
  Orientation(Method method, Operation operation)
      : in(method == Method::lu && operation != Operation::plain ? 1 : 0),
        out(side_count(method) - 1 - in),
        conjugate_in(operation ==
                     (is_hermitian(method) ? Operation::transpose : Operation::adjoint)),
        conjugate_out(conjugate_in != is_hermitian(method)) {}

  int in;
  int out;
  bool conjugate_in;
  bool conjugate_out;
};

// Right-hand sides in one pass: enough to hide the reading of the factors behind arithmetic.
inline constexpr Index widest_pass = 32;

// How many entries a row of a pass has, with its padding.
template <class T>
Index pass_width(const Multifrontal<T>& factors, Offset rhs_count) {
  const auto count = static_cast<Index>(std::min<Offset>(rhs_count, widest_pass));
  return count <= 1 ? count : round_up(count, factors.kernels().lanes);
}

// Calls `body(first column, columns, width)` for each pass, on as many threads as will help.
template <class T>
void for_each_pass(const Multifrontal<T>& factors, const SolveLayout& layout, Offset rhs_count,
                   Callback<Offset, Index, Index> body);

// Only `both` divides by D, between its two sweeps.
enum class Direction { forward, backward, both };

// Sweeps over the layout's fronts. `side` is that of the forward sweep, which leaves its results in
// the rows of y that the pivots have on the other side.
template <class T>
void run_sweeps(const Multifrontal<T>& factors, const SolveLayout& layout, int side,
                Direction direction, T* y, Index width);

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
  const Multifrontal<T>& factors_;
  SolveLayout layout_;
  bool delays_ = false;
  std::array<Array<Index>, 2> positions_;  // of each row and, for LU, each column of A
  std::array<const Real<T>*, 2> scales_{};
};

}  // namespace frond::detail::host
