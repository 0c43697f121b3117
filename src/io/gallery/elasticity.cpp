// Linear elasticity by trilinear hexahedra of random stiffness, on a cube with one face clamped.
#include <array>

#include "io/gallery/families.hpp"
#include "io/gallery/random.hpp"
#include "io/rows.hpp"

namespace frond::detail::io {
namespace {

constexpr double poisson_ratio = 0.3;
constexpr double lambda = poisson_ratio / ((1 + poisson_ratio) * (1 - 2 * poisson_ratio));
constexpr double mu = 1 / (2 * (1 + poisson_ratio));

// Whether a corner of a cell, 0 to 7, is at the far end of an axis.
constexpr int side(int corner, int axis) {
  return (corner >> (2 - axis)) & 1;
}

// The integral over [-1, 1]^3 of dN_a/dx_i dN_b/dx_j, a product of integrals along the axes.
constexpr double gradient_product(int a, int i, int b, int j) {
  double product = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double slope_a = side(a, axis) - 0.5;
    const double slope_b = side(b, axis) - 0.5;
    if (axis == i) {
      product *= axis == j ? 2 * slope_a * slope_b : slope_a;
    } else if (axis == j) {
      product *= slope_b;
    } else {
      product *= slope_a == slope_b ? 2.0 / 3 : 1.0 / 3;
    }
  }
  return product;
}

// Rows and columns are 3 * corner + direction.
constexpr auto element = [] {
  std::array<std::array<double, 24>, 24> k{};
  for (int row = 0; row < 24; ++row) {
    for (int column = 0; column < 24; ++column) {
      const int a = row / 3;
      const int i = row % 3;
      const int b = column / 3;
      const int j = column % 3;
      k[row][column] = lambda * gradient_product(a, i, b, j) + mu * gradient_product(a, j, b, i);
      for (int d = 0; d < 3 && i == j; ++d) k[row][column] += mu * gradient_product(a, d, b, d);
    }
  }
  return k;
}();

// Cells are summed in ascending order for every row, which makes the matrix exactly symmetric.
void add_row(Row<double>& row, Index m, Index node, int direction) {
  constexpr Random stiffness(1);
  const std::array<Index, 3> place{node / (m * m), node / m % m, node % m};
  std::array<std::array<double, 3>, 27> sums{};  // for the 3 x 3 x 3 nodes around this one
  for (int a = 7; a >= 0; --a) {
    Index cell = 0;
    bool inside = true;
    for (int axis = 0; axis < 3; ++axis) {
      const Index along = place[axis] - side(a, axis);
      inside = inside && along >= 0 && along < m - 1;
      cell = cell * (m - 1) + along;
    }
    if (!inside) continue;
    const double scale = stiffness.uniform(cell, 1, 10);
    for (int b = 0; b < 8; ++b) {
      int near = 0;
      for (int axis = 0; axis < 3; ++axis) near = 3 * near + 1 + side(b, axis) - side(a, axis);
      for (int j = 0; j < 3; ++j) sums[near][j] += scale * element[3 * a + direction][3 * b + j];
    }
  }
  for (int near = 0; near < 27; ++near) {
    const Index other = node + ((near / 9 - 1) * m + near / 3 % 3 - 1) * m + near % 3 - 1;
    for (int j = 0; j < 3; ++j) {
      if (other >= m * m && sums[near][j] != 0) row.add(3 * (other - m * m) + j, sums[near][j]);
    }
  }
}

}  // namespace

AnyMatrix elasticity(Index m) {
  return build_rows<double>(3 * m * m * (m - 1), Zeros::drop, [&](Index i, Row<double>& row) {
    add_row(row, m, m * m + i / 3, i % 3);
  });
}

}  // namespace frond::detail::io
