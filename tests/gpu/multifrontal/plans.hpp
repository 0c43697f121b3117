// Patterns and plans for the tests of the device back end.
#pragma once

#include <memory>
#include <ostream>

#include "core/pattern.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::test {

// A grid with `block` unknowns at each point, coupled to those of its six neighbours.
struct Shape {
  Index x;
  Index y;
  Index z;
  Index block;
};
std::ostream& operator<<(std::ostream& out, const Shape& shape);

Pattern make_pattern(const Shape& shape);

// With `count` more vertices, each of which touches from 5 to 44 neighbours of a random old one.
Pattern with_hangers_on(const Pattern& core, Index count);

// With no matching, so that weak diagonals reach the fronts.
std::shared_ptr<const Plan> plan_for(const Pattern& pattern, bool symmetric);

// The roots of the largest subtrees whose fronts all have fewer than so many rows.
Array<Index> small_subtrees(const AssemblyTree& tree, Index rows);

}  // namespace frond::detail::test
