#include "gpu/multifrontal/plans.hpp"

#include <algorithm>
#include <random>

#include "numeric/planner.hpp"

namespace frond::detail::test {

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << shape.x << 'x' << shape.y << 'x' << shape.z << 'x' << shape.block;
}

Pattern make_pattern(const Shape& shape) {
  const Index plane = shape.x * shape.y;
  Pattern pattern;
  for (Index i = 0; i < plane * shape.z * shape.block; ++i) {
    const Index point = i / shape.block;
    const auto couple = [&](bool inside, Index step) {
      for (Index k = 0; inside && k < shape.block; ++k) {
        pattern.columns.push_back((point + step) * shape.block + k);
      }
    };
    couple(point >= plane, -plane);
    couple(point % plane >= shape.x, -shape.x);
    couple(point % shape.x > 0, -1);
    couple(true, 0);
    couple(point % shape.x + 1 < shape.x, 1);
    couple(point % plane + shape.x < plane, shape.x);
    couple(point / plane + 1 < shape.z, plane);
    pattern.offsets.push_back(static_cast<Index>(pattern.columns.size()));
  }
  return pattern;
}

Pattern with_hangers_on(const Pattern& core, Index count) {
  std::mt19937 random(count);
  std::vector<std::vector<Index>> rows(core.n() + count);
  for (Index i = 0; i < core.n(); ++i) rows[i].assign(core.row(i).begin(), core.row(i).end());
  for (Index i = core.n(); i < std::ssize(rows); ++i) {
    std::ranges::sample(core.row(Index(random() % core.n())), std::back_inserter(rows[i]),
                        5 + i % 40, random);
    for (const Index j : rows[i]) rows[j].push_back(i);
    rows[i].push_back(i);
  }
  Pattern pattern;
  for (const std::vector<Index>& row : rows) {
    pattern.columns.insert(pattern.columns.end(), row.begin(), row.end());
    pattern.offsets.push_back(static_cast<Index>(pattern.columns.size()));
  }
  return pattern;
}

std::shared_ptr<const Plan> plan_for(const Pattern& pattern, bool symmetric) {
  PlanRequest request;
  request.kind = symmetric ? Kind::ldlt : Kind::lu;
  request.ordering.method = Ordering::nd;
  request.ordering.for_gpu = true;
  request.matching = Matching::none;
  Progress progress;
  return make_plan(with_transpose(pattern), {}, request, progress).plan;
}

Array<Index> small_subtrees(const AssemblyTree& tree, Index rows) {
  Array<Index> roots;
  for (Index f = 0; f < tree.front_count(); ++f) {
    const std::span<const Index> children = tree.children(f);
    const bool small = tree.own_count(f) + tree.boundary_count(f) < rows &&
                       roots.size() >= children.size() &&
                       std::equal(children.rbegin(), children.rend(), roots.rbegin());
    if (!small) continue;
    roots.resize(roots.size() - children.size());
    roots.push_back(f);
  }
  return roots;
}

}  // namespace frond::detail::test
