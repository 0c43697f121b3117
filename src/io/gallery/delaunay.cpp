// Incremental insertion (Bowyer, and Watson, Comput. J. 24, 1981): a new point removes the cells
// whose circumspheres hold it, and is joined to each face of that cavity. Each face of the hull has
// a cell with a corner at infinity, whose "sphere" is the half-space beyond the face.
#include "io/gallery/delaunay.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace frond::detail::io {
namespace {

constexpr Index infinity = -1;

// Rounds that double in size keep the cavities small, and a Morton curve within each round keeps
// the walks short (Amenta, Choi and Rote, 2003). The points are already in a random order.
std::vector<Index> insertion_order(std::span<const Point> points) {
  constexpr int bits = 10;  // for each axis
  std::vector<std::pair<std::uint32_t, Index>> keyed;
  keyed.reserve(points.size());
  for (const Point& point : points) {
    std::uint32_t key = 0;
    for (int bit = bits - 1; bit >= 0; --bit) {
      for (const double x : point) key = key << 1 | (std::uint32_t(x * (1 << bits)) >> bit & 1);
    }
    keyed.emplace_back(key, static_cast<Index>(keyed.size()));
  }
  for (std::size_t end = keyed.size(); end > 0; end /= 2) {
    std::sort(keyed.begin() + Offset(end / 2), keyed.begin() + Offset(end));
  }
  std::vector<Index> order(points.size());
  std::ranges::transform(keyed, order.begin(), [](const auto& pair) { return pair.second; });
  return order;
}

class Mesh {
 public:
  // Starts with one cell on the first four points, and the four that join it to infinity.
  explicit Mesh(std::vector<Point> points) : points_(std::move(points)) {
    Cell first{0, 1, 2, 3};
    if (volume(first) < 0) std::swap(first[0], first[1]);
    cells_.push_back({first, {}});
    for (int k = 0; k < 4; ++k) {
      Cell outside = first;
      outside[k] = infinity;
      std::swap(outside[(k + 1) % 4], outside[(k + 2) % 4]);
      faces_.push_back({outside, k, 0, k});
    }
    fill_cavity();
    last_ = 0;
  }

  void insert(Index point) {
    dig_cavity(locate(point), point);
    fill_cavity();
  }

  // The finite cells, with each point p renamed to `names[p]`.
  [[nodiscard]] std::vector<Cell> cells(std::span<const Index> names) const {
    std::vector<Cell> finite;
    finite.reserve(cells_.size());
    for (const Linked& cell : cells_) {
      if (cell.removed || !is_finite(cell.corners)) continue;
      std::ranges::transform(cell.corners, finite.emplace_back().begin(),
                             [&](Index p) { return names[p]; });
    }
    return finite;
  }

 private:
  // The corners have a positive volume, and neighbour k lies opposite corner k.
  struct Linked {
    Cell corners;
    std::array<Index, 4> neighbours;
    bool removed = false;
  };
  // A face of the cavity, as the cell that will stand on it.
  struct Face {
    Cell corners;
    int apex;       // the corner that is the new point
    Index outside;  // the cell behind the face,
    int side;       // and which of its neighbours the new cell will be
  };
  // A face of a new cell that still lacks its neighbour, named by its edge opposite the apex.
  struct OpenFace {
    std::pair<Index, Index> edge;
    Index cell;
    int side;
  };

  static int place_of(const std::array<Index, 4>& list, Index item) {
    return static_cast<int>(std::ranges::find(list, item) - list.begin());
  }
  static bool is_finite(const Cell& cell) { return place_of(cell, infinity) == 4; }
  static Cell with_corner(Cell cell, int k, Index point) {
    cell[k] = point;
    return cell;
  }

  // Six times the signed volume.
  [[nodiscard]] double volume(const Cell& cell) const {
    const auto edge = [&](int k) { return minus(points_[cell[k]], points_[cell[0]]); };
    return dot(edge(1), cross(edge(2), edge(3)));
  }

  [[nodiscard]] bool sphere_holds(const Cell& cell, Index point) const {
    if (!is_finite(cell)) return volume(with_corner(cell, place_of(cell, infinity), point)) > 0;
    const auto to = [&](int k) { return minus(points_[cell[k]], points_[point]); };
    const Point a = to(0);
    const Point b = to(1);
    const Point c = to(2);
    const Point d = to(3);
    const Point ab = cross(a, b);
    const Point cd = cross(c, d);
    return dot(a, a) * dot(b, cd) - dot(b, b) * dot(a, cd) + dot(c, c) * dot(d, ab) -
               dot(d, d) * dot(c, ab) >
           0;
  }

  // Walks towards the point, to the cell that holds it or to one outside the hull that sees it.
  [[nodiscard]] Index locate(Index point) const {
    Index at = last_;
    for (int k = 0; k < 4 && is_finite(cells_[at].corners); ++k) {
      if (volume(with_corner(cells_[at].corners, k, point)) >= 0) continue;
      at = cells_[at].neighbours[k];
      k = -1;
    }
    return at;
  }

  // Removes the cells whose spheres hold the point, of which `start` is one, and lists the faces.
  void dig_cavity(Index start, Index point) {
    faces_.clear();
    cells_[start].removed = true;
    free_.push_back(start);
    for (std::size_t next = free_.size() - 1; next < free_.size(); ++next) {
      const Index inside = free_[next];
      for (int k = 0; k < 4; ++k) {
        const Index outside = cells_[inside].neighbours[k];
        Linked& other = cells_[outside];
        if (other.removed) continue;
        other.removed = sphere_holds(other.corners, point);
        if (other.removed) {
          free_.push_back(outside);
        } else {
          faces_.push_back({with_corner(cells_[inside].corners, k, point), k, outside,
                            place_of(other.neighbours, inside)});
        }
      }
    }
  }

  void fill_cavity() {
    for (const Face& face : faces_) {
      if (free_.empty()) {
        free_.push_back(static_cast<Index>(cells_.size()));
        cells_.emplace_back();
      }
      const Index cell = free_.back();
      free_.pop_back();
      cells_[cell] = {face.corners, {}};
      link(cell, face.apex, face.outside, face.side);
      if (is_finite(face.corners)) last_ = cell;
      const auto after_apex = [&](int k) { return (face.apex + 1 + k % 3) % 4; };
      for (int k = 0; k < 3; ++k) {
        join({std::minmax(face.corners[after_apex(k + 1)], face.corners[after_apex(k + 2)]), cell,
              after_apex(k)});
      }
    }
  }

  // Each edge of the cavity's surface belongs to two new cells, which are neighbours.
  void join(const OpenFace& face) {
    const auto mate = std::ranges::find(open_, face.edge, &OpenFace::edge);
    if (mate == open_.end()) return open_.push_back(face);
    link(face.cell, face.side, mate->cell, mate->side);
    *mate = open_.back();
    open_.pop_back();
  }

  void link(Index cell, int side, Index other, int other_side) {
    cells_[cell].neighbours[side] = other;
    cells_[other].neighbours[other_side] = cell;
  }

  std::vector<Point> points_;
  std::vector<Linked> cells_;
  std::vector<Index> free_;  // removed cells, whose places can be used again
  std::vector<Face> faces_;
  std::vector<OpenFace> open_;
  Index last_ = 0;  // a finite cell near the last point
};

}  // namespace

std::vector<Cell> delaunay_cells(std::span<const Point> points) {
  const std::vector<Index> order = insertion_order(points);
  std::vector<Point> in_order(points.size());
  std::ranges::transform(order, in_order.begin(), [&](Index p) { return points[p]; });
  Mesh mesh(std::move(in_order));
  for (Index p = 4; p < std::ssize(points); ++p) mesh.insert(p);
  std::vector<Cell> cells = mesh.cells(order);
  for (Cell& cell : cells) std::ranges::sort(cell);
  std::ranges::sort(cells);
  return cells;
}

}  // namespace frond::detail::io
