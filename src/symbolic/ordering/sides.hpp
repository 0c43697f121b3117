// What a vertex separator costs, and when it is good enough. A GPU's dissection shares these rules.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "core/types.hpp"

namespace frond::detail {

// No edge joins `left` to `right`.
enum Side : std::uint8_t { left, right, middle };

constexpr Side opposite(Side side) {
  return side == left ? right : left;
}

using SideWeights = std::array<Index, 3>;

// Beyond this difference of the sides, over their sum, costs climb steeply. That bounds the depth
// of the dissection.
inline constexpr double most_imbalance = 0.6;

// What every search minimizes: the separator's weight, raised as the sides grow unequal. It is
// infinite if a side is empty.
constexpr double separator_cost(const SideWeights& weights) {
  if (weights[left] == 0 || weights[right] == 0) return std::numeric_limits<double>::infinity();
  const double a = weights[left];
  const double b = weights[right];
  const double imbalance = (a > b ? a - b : b - a) / (a + b);
  const double excess = std::max(0.0, imbalance - most_imbalance);
  return (weights[middle] + 0.5) * (1 + (a - b) * (a - b) / (4 * a * b)) + excess * (a + b);
}

// Minimum degree does better than a separator that outweighs a side, or that only chips off a
// little.
constexpr bool is_worthwhile(const SideWeights& weights) {
  const Index lighter = std::min(weights[left], weights[right]);
  return lighter > weights[middle] && lighter >= std::max(weights[left], weights[right]) / 32;
}

// Separators of random graphs are, and those of meshes with over a thousand vertices are not.
constexpr bool is_thick(const SideWeights& weights) {
  return weights[middle] > std::min(weights[left], weights[right]) / 3;
}

}  // namespace frond::detail
