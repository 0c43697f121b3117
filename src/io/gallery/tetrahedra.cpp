// Linear elements on the Delaunay mesh of random points: stiffness plus lumped mass.
#include <array>

#include "io/gallery/delaunay.hpp"
#include "io/gallery/families.hpp"
#include "io/gallery/random.hpp"
#include "io/rows.hpp"

namespace frond::detail::io {
namespace {

constexpr double mass = 25;  // at each corner, for each unit of a cell's volume

// Adds one corner's row of the element matrix. A shape function's gradient is the opposite face's
// normal over the determinant, and the volume is a sixth of the determinant.
void add_element(Row<double>& row, const std::vector<Point>& points, const Cell& cell, int corner) {
  const auto edge = [&](int from, int to) { return minus(points[cell[to]], points[cell[from]]); };
  const std::array<Point, 4> normal{cross(edge(1, 3), edge(1, 2)), cross(edge(0, 2), edge(0, 3)),
                                    cross(edge(0, 3), edge(0, 1)), cross(edge(0, 1), edge(0, 2))};
  const double determinant = std::abs(dot(edge(0, 1), normal[1]));
  for (int k = 0; k < 4; ++k) {
    const double stiffness = dot(normal[corner], normal[k]) / (6 * determinant);
    row.add(cell[k], k == corner ? stiffness + mass * determinant / 6 : stiffness);
  }
}

}  // namespace

AnyMatrix tetrahedra(Index points) {
  constexpr Random coordinate(2);
  std::vector<Point> xyz(points);
  for (Index i = 0; i < points; ++i) {
    for (int axis = 0; axis < 3; ++axis) xyz[i][axis] = coordinate.uniform(3 * i + axis);
  }
  const std::vector<Cell> cells = delaunay_cells(xyz);
  const Groups corners(points, 4 * cells.size(), [&](Index c) { return cells[c / 4][c % 4]; });
  return build_rows<double>(points, Zeros::drop, [&](Index i, Row<double>& row) {
    for (const Index c : corners[i]) add_element(row, xyz, cells[c / 4], c % 4);
  });
}

}  // namespace frond::detail::io
