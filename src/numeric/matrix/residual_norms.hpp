// What a back end measures of a residual r = b - A x, with the arithmetic that both share.
//
// Row i has the size d_i = (|A| |x| + |b|)_i, and passes if |r_i| <= tolerance * d_i. A length is a
// figure of row i over |A_i|_1, which puts it in the unit of x. Every measure is a maximum, so the
// order of the threads does not show, and 0/0 counts as 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "core/types.hpp"

namespace frond::detail {

// A division of the rows, or of the columns, into independent systems.
struct Components {
  const Index* labels = nullptr;  // null if there is one component
  Index count = 1;

  [[nodiscard]] constexpr Index of(Index i) const { return labels != nullptr ? labels[i] : 0; }
};

template <class T>
struct RowTest {
  const Real<T>* row_norms;
  double tolerance;
  // Only `doubled_residual` reads these.
  Components components = {};
  const Index* null_rows = nullptr;  // ascending
  Index null_count = 0;
  // Memory of the back end's, aligned to 16 bytes, that `residual` may overwrite. With room for a
  // copy of x, several columns go faster.
  std::span<std::byte> room = {};
};

// Of one right-hand side. A complex d_i is taken up to twice too small, to spare square roots.
struct ResidualNorms {
  double backward_error = 0;  // |r_i| / d_i, of the rows that pass
  double miss = 0;            // the length of r_i, of the rows that fail: never zero for them
  double residual = 0;        // the length of r_i
  double rhs = 0;             // the length of b_i
  double inverse_rhs = 0;     // its reciprocal, where b_i is not zero
  double solution = 0;        // |x_i|
  double weight = 0;          // 1 / |A_i|_1
  double not_finite = 0;      // 1 unless all of b, x and r are finite
};

// Of one component. The first four leave out the null rows, which no correction can change.
struct ComponentNorms {
  double backward_error = 0;  // |r_i| / d_i, of the rows that pass
  double failed_error = 0;    // the same of the rows that fail
  double miss = 0;            // the length of r_i, of those rows
  double miss_size = 0;       // the length of d_i, of those rows
  double null_error = 0;      // |r_i| / d_i, of the null rows
  double residual = 0;        // the length of r_i; infinite unless b and r are finite
  double rhs = 0;             // the length of b_i
  double plain_residual = 0;  // |r_i|
  double plain_rhs = 0;       // |b_i|
  double weight = 0;          // 1 / |A_i|_1
};

// The reciprocal of a larger norm could be flushed to zero, and hide its row's residual.
inline constexpr double largest_norm = 1 / std::numeric_limits<double>::min();

// The norms of row i alone, from the moduli of r_i and b_i. `least` is the least positive number.
template <class T>
constexpr ComponentNorms norms_of_row(const RowTest<T>& test, Index i, double r, double b,
                                      double size, double least) {
  Index null = 0;
  for (Index count = test.null_count; count > 1; count -= count / 2) {
    null += test.null_rows[null + count / 2] <= i ? count / 2 : 0;
  }
  const double weight = 1 / std::min<double>(test.row_norms[i], +largest_norm);
  const double error = r == 0 ? 0 : r / std::min(size, std::numeric_limits<double>::max());
  ComponentNorms row{.residual = r * weight,
                     .rhs = b * weight,
                     .plain_residual = r,
                     .plain_rhs = b,
                     .weight = weight};
  if (!(r <= std::numeric_limits<Real<T>>::max())) {
    row.residual = row.plain_residual = row.miss = row.failed_error =
        std::numeric_limits<double>::infinity();
  } else if (test.null_count > 0 && test.null_rows[null] == i) {
    row.null_error = error;
  } else if (error <= test.tolerance) {
    row.backward_error = error;
  } else {
    row.failed_error = error;
    row.miss = std::max(row.residual, least);
    row.miss_size = size * weight;
  }
  return row;
}

// A sum of products that is as good as if it were made in twice double precision (Ogita, Rump and
// Oishi, 2005).
struct DoubledSum {
  double high = 0;
  double low = 0;

  constexpr void add(double term, double its_error) {
    const double sum = high + term;
    const double absorbed = sum - high;
    low += (high - (sum - absorbed)) + (term - absorbed) + its_error;
    high = sum;
  }
  constexpr void add_product(double a, double b) {
    const double product = std::fma(a, b, 0.0);  // so that no compiler fuses it with the sum
    add(product, std::fma(a, b, -product));
  }
  constexpr void add(DoubledSum other) { add(other.high, other.low); }
  [[nodiscard]] constexpr double value() const { return high + low; }
};

// A fixed number of size 1/2 to 1 and of either sign, in no pattern that a matrix is likely to
// have.
constexpr double arbitrary(std::uint64_t k) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
  k = (k + 1) * golden;
  k = (k ^ k >> 29) * golden;
  const double unit = static_cast<double>((k ^ k >> 32) * golden >> 11) * 0x1p-53;
  return unit < 0.5 ? unit - 1 : unit;
}

}  // namespace frond::detail
