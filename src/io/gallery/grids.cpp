// Finite-difference problems on regular grids, and the saddle-point problems made from them.
#include <array>
#include <numbers>

#include "io/gallery/families.hpp"
#include "io/gallery/random.hpp"
#include "io/rows.hpp"

namespace frond::detail::io {
namespace {

// Three points along one axis.
struct Stencil {
  double before;
  double centre;
  double after;
};

constexpr Stencil second_difference{-1, 2, -1};
constexpr Stencil central_flow{-3, 2, 1};  // cell Peclet number 4
constexpr Stencil upwind_flow{-5, 6, -1};  // the same flow

// The first axis varies fastest.
template <std::size_t Axes>
using Grid = std::array<Index, Axes>;

// Adds the stencil along every axis at `point`, for a grid whose unknowns start at column `first`.
template <class T, std::size_t Axes>
void add_stencil(Row<T>& row, Grid<Axes> grid, Stencil stencil, Index point, Index first = 0) {
  Grid<Axes> stride{1};
  for (std::size_t d = 1; d < Axes; ++d) stride[d] = stride[d - 1] * grid[d - 1];
  const auto place = [&](std::size_t d) { return point / stride[d] % grid[d]; };
  for (std::size_t d = Axes; d-- > 0;) {
    if (place(d) > 0) row.add(first + point - stride[d], stencil.before);
  }
  row.add(first + point, Axes * stencil.centre);
  for (std::size_t d = 0; d < Axes; ++d) {
    if (place(d) + 1 < grid[d]) row.add(first + point + stride[d], stencil.after);
  }
}

template <std::size_t Axes>
AnyMatrix on_grid(Grid<Axes> grid, Stencil stencil) {
  Index n = 1;
  for (const Index extent : grid) n *= extent;
  return build_rows<double>(n, Zeros::drop,
                            [&](Index i, Row<double>& row) { add_stencil(row, grid, stencil, i); });
}

}  // namespace

AnyMatrix poisson2d(Index m) {
  return on_grid<2>({m, m}, second_difference);
}

AnyMatrix poisson3d(Index m) {
  return on_grid<3>({m, m, m}, second_difference);
}

AnyMatrix convection2d(Index m) {
  return on_grid<2>({m, m}, central_flow);
}

AnyMatrix convection3d(Index m) {
  return on_grid<3>({m, m, m}, central_flow);
}

AnyMatrix upwind(Index m) {
  return on_grid<3>({m, m, m}, upwind_flow);
}

AnyMatrix helmholtz(Index m) {
  using Complex = std::complex<double>;
  constexpr double wavenumber = 2 * std::numbers::pi / 10;
  const Complex shift = -wavenumber * wavenumber * Complex(1, 0.02);
  return build_rows<Complex>(m * m * m, Zeros::drop, [&](Index i, Row<Complex>& row) {
    add_stencil(row, Grid<3>{m, m, m}, second_difference, i);
    row.add(i, shift);
  });
}

// With P the Poisson matrix and D the barrier terms, over states, controls and multipliers:
//
//   [D1  .   P]
//   [ .  D2 -I]
//   [ P -I   .]
AnyMatrix kkt(Index m) {
  constexpr Random barrier(3);
  const Grid<3> grid{m, m, m};
  const Index n = m * m * m;
  return build_rows<double>(3 * n, Zeros::drop, [&](Index i, Row<double>& row) {
    const Index point = i % n;
    if (i < 2 * n) row.add(i, barrier.log_uniform(i, -6, 6));
    if (i < n) {
      add_stencil(row, grid, second_difference, point, 2 * n);
    } else if (i < 2 * n) {
      row.add(2 * n + point, -1);
    } else {
      add_stencil(row, grid, second_difference, point);
      row.add(n + point, -1);
    }
  });
}

// The unknowns are u on the faces between left and right cells, v on those between lower and upper
// cells, and the pressure in every cell but the first.
AnyMatrix stokes(Index m) {
  const Index faces = m * (m - 1);
  const Index pressures = 2 * faces - 1;  // the column that cell 0 would have
  return build_rows<double>(pressures + m * m, Zeros::drop, [&](Index i, Row<double>& row) {
    const auto add_gradient = [&](Index cell, Index next_cell) {
      if (cell > 0) row.add(pressures + cell, 1);
      row.add(pressures + next_cell, -1);
    };
    if (i < faces) {
      add_stencil(row, Grid<2>{m - 1, m}, second_difference, i);
      const Index cell = i + i / (m - 1);
      add_gradient(cell, cell + 1);
    } else if (i < 2 * faces) {
      const Index cell = i - faces;
      add_stencil(row, Grid<2>{m, m - 1}, second_difference, cell, faces);
      add_gradient(cell, cell + m);
    } else {
      const Index cell = i - pressures;
      const Index x = cell % m;
      const Index y = cell / m;
      if (x > 0) row.add(cell - y - 1, -1);
      if (x < m - 1) row.add(cell - y, 1);
      if (y > 0) row.add(faces + cell - m, -1);
      if (y < m - 1) row.add(faces + cell, 1);
    }
  });
}

}  // namespace frond::detail::io
