// Patterns for tests, and the check of a plan against elimination done the slow way.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "core/pattern.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::brute_force {

using Rows = std::vector<std::set<Index>>;

inline TwoWayPattern pattern_of(const Rows& rows) {
  Pattern pattern;
  for (const auto& row : rows) {
    pattern.columns.insert(pattern.columns.end(), row.begin(), row.end());
    pattern.offsets.push_back(static_cast<Index>(pattern.columns.size()));
  }
  return with_transpose(std::move(pattern));
}

// Entries lie within `reach` of the diagonal, a quarter of which is absent.
inline Rows random_rows(Index n, Index entries, Index reach, bool symmetric, std::mt19937& random) {
  Rows rows(n);
  for (Index i = 0; i < n; ++i) {
    if (random() % 4 != 0) rows[i].insert(i);
  }
  for (Index e = 0; n > 0 && e < entries; ++e) {
    auto i = static_cast<Index>(random() % n);
    auto j = static_cast<Index>((i + random() % reach) % n);
    if (random() % 2 == 0) std::swap(i, j);
    rows[i].insert(j);
    if (symmetric) rows[j].insert(i);
  }
  return rows;
}

inline Array<Index> identity(Index n) {
  Array<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

inline Array<Index> shuffled(Index n, std::mt19937& random) {
  Array<Index> order = identity(n);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

inline Array<Index> inverse_of(const Array<Index>& order) {
  Array<Index> inverse(order.size(), none);
  for (Index k = 0; k < order.size(); ++k) inverse.at(order[k]) = k;
  EXPECT_EQ(std::count(inverse.begin(), inverse.end(), none), 0) << "not a permutation";
  return inverse;
}

// The rows under the diagonal in each column of the factor of B + B'.
inline Rows eliminate(const Pattern& a, const Array<Index>& row_order,
                      const Array<Index>& column_order) {
  const Array<Index> row_position = inverse_of(row_order);
  const Array<Index> column_position = inverse_of(column_order);
  Rows below(a.n());
  for (Index i = 0; i < a.n(); ++i) {
    for (const Index j : a.row(i)) {
      const auto [low, high] = std::minmax(row_position[i], column_position[j]);
      if (low != high) below[low].insert(high);
    }
  }
  for (const auto& column : below) {
    if (!column.empty()) below[*column.begin()].insert(std::next(column.begin()), column.end());
  }
  return below;
}

inline std::vector<Index> planned_rows(const AssemblyTree& tree, Index f) {
  std::vector<Index> rows(tree.own_count(f));
  std::iota(rows.begin(), rows.end(), tree.first[f]);
  rows.insert(rows.end(), tree.boundary(f).begin(), tree.boundary(f).end());
  return rows;
}

// Post-order, and boundaries that are just what elimination gives. In `chains`, a front also hands
// on what its children have for later ones.
inline void check_tree(const AssemblyTree& tree, const Rows& below, bool chains = false) {
  ASSERT_EQ(tree.n(), below.size());
  std::vector<Index> stack;
  for (Index f = 0; f < tree.front_count(); ++f) {
    ASSERT_GT(tree.own_count(f), 0);
    const std::vector<Index> rows = planned_rows(tree, f);
    std::set<Index> expected;
    const auto children = tree.children(f);
    ASSERT_GE(stack.size(), children.size());
    ASSERT_TRUE(std::equal(children.begin(), children.end(), stack.end() - children.size()));
    stack.resize(stack.size() - children.size());
    for (const Index child : children) {
      ASSERT_EQ(tree.parent[child], f);
      for (Index r = 0; r < tree.boundary_count(child); ++r) {
        ASSERT_EQ(rows.at(tree.relative(child)[r]), tree.boundary(child)[r]);
        if (chains && tree.boundary(child)[r] >= tree.first[f + 1])
          expected.insert(tree.boundary(child)[r]);
      }
    }
    for (Index k = tree.first[f]; k < tree.first[f + 1]; ++k) {
      expected.insert(below[k].lower_bound(tree.first[f + 1]), below[k].end());
    }
    ASSERT_TRUE(std::ranges::equal(expected, tree.boundary(f))) << "front " << f;
    ASSERT_EQ(tree.parent[f] == none, expected.empty());
    if (tree.parent[f] != none) stack.push_back(f);
  }
  ASSERT_TRUE(stack.empty());
}

// Every entry that is needed goes once to its place.
inline void check_maps(const Pattern& a, const Plan& plan) {
  const AssemblyTree& tree = plan.tree;
  std::vector<Index> uses(a.nnz());
  for (const bool lower : {true, false}) {
    if (!lower && plan.symmetric) continue;
    const EntryMap& map = lower ? *plan.lower : *plan.upper;
    for (Index f = 0; f < tree.front_count(); ++f) {
      const std::vector<Index> rows = planned_rows(tree, f);
      for (Index k = tree.first[f]; k < tree.first[f + 1]; ++k) {
        for (Index item = map.offsets[k]; item < map.offsets[k + 1]; ++item) {
          const Index other = rows.at(map.place[item]);
          ASSERT_GE(other, lower ? k : k + 1);
          const Index i = plan.row_order[lower ? other : k];
          const Index j = plan.column_order[lower ? k : other];
          ASSERT_TRUE(map.entry[item] >= a.offsets[i] && map.entry[item] < a.offsets[i + 1]);
          ASSERT_EQ(a.columns[map.entry[item]], j);
          ++uses[map.entry[item]];
          if (plan.symmetric && i != j) ++uses.at(a.find(j, i));
        }
      }
    }
  }
  ASSERT_EQ(std::count(uses.begin(), uses.end(), 1), a.nnz());
}

inline void check_plan(const TwoWayPattern& pattern, const Plan& plan) {
  if (plan.symmetric) {
    ASSERT_EQ(plan.row_order, plan.column_order);
  }
  check_tree(plan.tree, eliminate(pattern.by_row, plan.row_order, plan.column_order));
  check_maps(pattern.by_row, plan);
}

}  // namespace frond::detail::brute_force
