// The Delaunay mesh of points in space.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/types.hpp"

namespace frond::detail::io {

using Point = std::array<double, 3>;
using Cell = std::array<Index, 4>;

inline Point minus(const Point& a, const Point& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline double dot(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// The tetrahedra in ascending order, each with its corners ascending. There are at least four
// points, drawn at random from [0, 1)^3. The predicates are not exact, so points that are
// coplanar or cospherical to 15 digits, as on a grid, are not allowed.
std::vector<Cell> delaunay_cells(std::span<const Point> points);

}  // namespace frond::detail::io
