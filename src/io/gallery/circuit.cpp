// Modified nodal analysis of a random circuit. Nodes lie in the unit square, each with resistors to
// its three nearest neighbours and a current source controlled by the fourth. One node in 50 is
// tied to one of four supply nets, and one in 100 is held by a voltage source.
#include <array>
#include <limits>

#include "io/gallery/families.hpp"
#include "io/gallery/random.hpp"
#include "io/rows.hpp"

namespace frond::detail::io {
namespace {

constexpr Index supply_nets = 4;
constexpr double leakage = 1e-6;  // from every node to ground

using Point = std::array<double, 2>;
using Neighbours = std::array<Index, 4>;  // nearest first

Point position(Index node) {
  constexpr Random coordinate(4);
  return {coordinate.uniform(2 * node), coordinate.uniform(2 * node + 1)};
}

// The nodes, sorted into square bins of about two each.
class Bins {
 public:
  explicit Bins(Index n)
      : side_(static_cast<Index>(std::sqrt(n / 2.0))), nodes_(side_ * side_, n, [&](Index node) {
          const Point p = position(node);
          return bin(p[1]) * side_ + bin(p[0]);
        }) {}

  // Neighbours in this order are near in memory.
  [[nodiscard]] std::span<const Index> nodes() const { return nodes_.items(); }

  // Widens a square of bins until no node outside it can be nearer than the fourth inside.
  [[nodiscard]] Neighbours nearest(Index node) const {
    const Point p = position(node);
    for (Index reach = 1;; ++reach) {
      std::array<std::pair<double, Index>, 4> best;
      best.fill({std::numeric_limits<double>::infinity(), none});
      const Index left = std::max(bin(p[0]) - reach, 0);
      const Index right = std::min(bin(p[0]) + reach + 1, side_);
      const Index top = std::min(bin(p[1]) + reach + 1, side_);
      for (Index y = std::max(bin(p[1]) - reach, 0); y < top; ++y) {
        for (Index k = nodes_.start(y * side_ + left); k < nodes_.start(y * side_ + right); ++k) {
          const Index other = nodes()[k];
          const Point q = position(other);
          const double square = (p[0] - q[0]) * (p[0] - q[0]) + (p[1] - q[1]) * (p[1] - q[1]);
          if (other == node || square >= best[3].first) continue;
          best[3] = {square, other};
          for (int j = 3; j > 0 && best[j] < best[j - 1]; --j) std::swap(best[j], best[j - 1]);
        }
      }
      const double radius = static_cast<double>(reach) / side_;
      if (best[3].first <= radius * radius) {
        return {best[0].second, best[1].second, best[2].second, best[3].second};
      }
    }
  }

 private:
  [[nodiscard]] Index bin(double x) const {
    return std::min(static_cast<Index>(x * side_), side_ - 1);
  }

  Index side_;
  Groups nodes_;
};

std::vector<Neighbours> nearest_neighbours(Index n) {
  const Bins bins(n);
  std::vector<Neighbours> near(n);
  parallel_for(n, 4096, [&](Index begin, Index end) {
    for (const Index node : bins.nodes().subspan(begin, end - begin)) {
      near[node] = bins.nearest(node);
    }
  });
  return near;
}

// Draws `count` distinct nodes from [first, n), by the first steps of a Fisher-Yates shuffle.
std::vector<Index> sample(Index first, Index n, Index count, Random random) {
  std::vector<Index> nodes(n - first);
  std::iota(nodes.begin(), nodes.end(), first);
  for (Index k = 0; k < count; ++k) {
    std::swap(nodes[k], nodes[k + static_cast<Index>(random.uniform(k) * (n - first - k))]);
  }
  return {nodes.begin(), nodes.begin() + count};
}

}  // namespace

AnyMatrix circuit(Index nodes) {
  constexpr Random conductance(5);
  constexpr Random gain(6);
  const std::vector<Neighbours> near = nearest_neighbours(nodes);
  const std::vector<Index> fed = sample(supply_nets, nodes, nodes / 50, Random(7));
  const std::vector<Index> held = sample(0, nodes, nodes / 100, Random(8));
  std::vector<Index> source_at(nodes, none);
  for (Index k = 0; k < std::ssize(held); ++k) source_at[held[k]] = nodes + k;

  // Resistor r has the terminals 2r and 2r + 1.
  const auto node_at = [&](Index terminal) {
    const Index r = terminal / 2;
    if (r < 3 * nodes) return terminal % 2 == 0 ? r / 3 : near[r / 3][r % 3];
    return terminal % 2 == 0 ? fed[r - 3 * nodes] : fed[r - 3 * nodes] % supply_nets;
  };
  const Groups terminals(nodes, 2 * (3 * nodes + fed.size()), node_at);

  return build_rows<double>(nodes + held.size(), Zeros::drop, [&](Index i, Row<double>& row) {
    if (i >= nodes) return row.add(held[i - nodes], 1);
    double total = 0;
    for (const Index terminal : terminals[i]) {
      const double g = conductance.log_uniform(terminal / 2, -4, 2);
      row.add(node_at(terminal ^ 1), -g);
      total += g;
    }
    row.add(i, total + leakage);
    row.add(near[i][3], 0.1 * gain.normal(i));
    if (source_at[i] != none) row.add(source_at[i], 1);
  });
}

}  // namespace frond::detail::io
