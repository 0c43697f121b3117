// Linear elements on the Delaunay mesh of random points: stiffness plus lumped mass. The mesh is
// Qhull's (Barber, Dobkin and Huhdanpaa, 1996).
#include <libqhull_r/libqhull_r.h>
#include <frond/error.hpp>

#include <array>
#include <memory>
#include <string>

#include "io/gallery/families.hpp"
#include "io/gallery/random.hpp"
#include "io/rows.hpp"

namespace frond::detail::io {
namespace {

using Point = std::array<double, 3>;
using Cell = std::array<Index, 4>;

constexpr double mass = 25;  // at each corner, for each unit of a cell's volume

struct FreeHull {
  void operator()(qhT* qh) const {
    int blocks = 0;
    int bytes = 0;
    qh_freeqhull(qh, False);
    qh_memfreeshort(qh, &blocks, &bytes);
    delete qh;
  }
};

// The cells and their corners are sorted, so that nothing depends on the order of Qhull's lists.
std::vector<Cell> delaunay_cells(std::vector<Point>& points) {
  const std::unique_ptr<qhT, FreeHull> qh(new qhT);
  qh_zero(qh.get(), nullptr);
  // Triangulated, with no pass to measure the facets' thickness and no warnings.
  std::string command = "qhull d Qt Qbb Q5 Pp";
  const int fault = qh_new_qhull(qh.get(), 3, static_cast<int>(points.size()), points[0].data(),
                                 False, command.data(), nullptr, nullptr);
  if (fault == qh_ERRmem) throw std::bad_alloc();
  if (fault != qh_ERRnone) {
    throw Error(ErrorCode::invalid_argument, "Qhull could not mesh this number of points");
  }
  std::vector<Cell> cells;
  cells.reserve(qh->num_facets);
  for (facetT* facet = qh->facet_list; facet->next != nullptr; facet = facet->next) {
    if (facet->upperdelaunay) continue;
    Cell& cell = cells.emplace_back();
    for (int k = 0; k < 4; ++k) {
      cell[k] = qh_pointid(qh.get(), SETelemt_(facet->vertices, k, vertexT)->point);
    }
    std::sort(cell.begin(), cell.end());
  }
  std::sort(cells.begin(), cells.end());
  return cells;
}

Point minus(const Point& a, const Point& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

double dot(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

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
