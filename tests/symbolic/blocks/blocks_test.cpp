// The transversal, the triangular form, Markowitz's order and the GPU's schedule, on random
// patterns, against dense closures.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "gpu/blocks/schedule/block_schedule.hpp"
#include "numeric/blocks/block_planner.hpp"
#include "symbolic/blocks/markowitz.hpp"
#include "symbolic/blocks/transversal.hpp"
#include "symbolic/blocks/triangular_form.hpp"

namespace frond::detail {
namespace {

using Dense = std::vector<std::vector<bool>>;

// Mostly triangular, with some entries near the diagonal on its other side, and shuffled.
TwoWayPattern random_pattern(int seed, bool regular) {
  std::mt19937 random(seed);
  const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  const Index n = 1 + below(120);
  std::vector<Index> name(n);
  std::iota(name.begin(), name.end(), 0);
  for (Index i = 1; i < n && seed % 2 == 0; ++i) std::swap(name[i], name[below(i + 1)]);
  const Index back = 1 + below(12);
  Pattern a;
  for (Index i = 0; i < n; ++i) {
    std::set<Index> columns;
    if (regular || below(8) > 0) columns.insert(name[i]);
    for (Index k = below(4); k > 0; --k) columns.insert(name[std::max(0, i - below(20))]);
    if (seed % 5 == 1 && i % 30 < 12) {  // a cycle
      columns.insert(name[i % 30 < 11 ? std::min(n - 1, i + 1) : i - 11]);
    } else if (seed % 5 != 1 && below(back) == 0) {
      columns.insert(name[std::min(n - 1, i + below(10))]);
    }
    a.columns.insert(a.columns.end(), columns.begin(), columns.end());
    a.offsets.push_back(static_cast<Index>(a.columns.size()));
  }
  return with_transpose(std::move(a));
}

Index structural_rank(const Pattern& a) {
  std::vector<Index> row_of(a.n(), none);
  std::vector<bool> seen;
  const auto augment = [&](const auto& self, Index i) -> bool {
    for (const Index j : a.row(i)) {
      if (seen[j]) continue;
      seen[j] = true;
      if (row_of[j] != none && !self(self, row_of[j])) continue;
      row_of[j] = i;
      return true;
    }
    return false;
  };
  Index rank = 0;
  for (Index i = 0; i < a.n(); ++i) {
    seen.assign(a.n(), false);
    rank += augment(augment, i) ? 1 : 0;
  }
  return rank;
}

Dense matched(const Pattern& a, std::span<const Index> row_of_column) {
  Dense dense(a.n(), std::vector<bool>(a.n()));
  for (Index v = 0; v < a.n(); ++v) {
    dense[v][v] = true;
    for (const Index j : a.row(row_of_column[v])) dense[v][j] = true;
  }
  return dense;
}

TEST(Transversal, IsAsLargeAsAny) {
  for (int seed = 0; seed < 300; ++seed) {
    const TwoWayPattern a = random_pattern(seed, seed % 3 == 0);
    const Transversal found = find_transversal(a);
    Index size = 0;
    for (Index j = 0; j < a.n(); ++j)
      size += a.by_row.find(found.row_of_column[j], j) != none ? 1 : 0;
    EXPECT_EQ(size, structural_rank(a.by_row)) << seed;
    EXPECT_EQ(found.complete, size == a.n()) << seed;
    EXPECT_EQ(std::ssize(std::set(found.row_of_column.begin(), found.row_of_column.end())), a.n());
  }
}

TEST(TriangularForm, HasTheStrongComponentsInTheOrderOfASolve) {
  for (int seed = 0; seed < 200; ++seed) {
    const TwoWayPattern a = random_pattern(seed, seed % 3 != 0);
    const Index n = a.n();
    const Transversal found = find_transversal(a);
    const Array<Index>& rows = found.row_of_column;
    Dense reaches = matched(a.by_row, rows);
    std::vector<Index> joined;
    if (seed % 4 == 0 && n > 2) {
      joined = {0, n / 2};
      reaches[0][n / 2] = reaches[n / 2][0] = true;
    }
    for (Index k = 0; k < n; ++k) {
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n && reaches[i][k]; ++j)
          reaches[i][j] = reaches[i][j] || reaches[k][j];
      }
    }
    const Array<Index> block =
        find_triangular_form(a.by_row, rows, joined, found.singletons).block_of_column;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) {
        ASSERT_EQ(block[i] == block[j], reaches[i][j] && reaches[j][i]) << seed;
        ASSERT_TRUE(!reaches[i][j] || block[j] <= block[i]) << seed;
      }
    }
  }
}

TEST(Markowitz, CountsTheFactorsOfItsOrder) {
  Progress progress;
  for (int seed = 0; seed < 100; ++seed) {
    const TwoWayPattern a = random_pattern(seed, true);
    const Array<Index> rows = find_transversal(a).row_of_column;
    const MarkowitzOrder found = order_by_markowitz(a.by_row, rows, 1e18, progress).value();
    Dense dense = matched(a.by_row, rows);
    ScalarSize size;
    for (auto pivot = found.order.begin(); pivot != found.order.end(); ++pivot) {
      const std::span<const Index> rest(pivot + 1, found.order.end());
      for (const Index i : rest) {
        size.upper += dense[*pivot][i] ? 1 : 0;
        if (!dense[i][*pivot]) continue;
        size += {0, 1, 0, 1};
        for (const Index j : rest) {
          size.flops += dense[*pivot][j] ? 2 : 0;
          dense[i][j] = dense[i][j] || dense[*pivot][j];
        }
      }
    }
    EXPECT_EQ(std::tie(found.size.lower, found.size.upper, found.size.flops),
              std::tie(size.lower, size.upper, size.flops))
        << seed;
    EXPECT_TRUE(size.flops < 100 || !order_by_markowitz(a.by_row, rows, size.flops / 2, progress));
  }
}

TEST(BlockSchedule, HoldsEachEntryOnceAndWaitsOnlyForEarlierBundles) {
  Progress progress;
  int with_fronts = 0;
  for (int seed = 0; seed < 200; ++seed) {
    const TwoWayPattern a = random_pattern(seed, true);
    PlanRequest request;
    request.ordering.for_gpu = true;
    const auto plan = plan_in_blocks(a, {}, request, {Use::always, {}}, progress).blocks;
    if (!plan) continue;
    ASSERT_TRUE(plan->suits_gpu);
    with_fronts += plan->frontal.size() > 1 ? 1 : 0;
    const gpu::BlockSchedule schedule(a.by_row, *plan);

    std::multiset<Index> entries(schedule.dense_entry.begin(), schedule.dense_entry.end());
    entries.erase(none);
    entries.insert(schedule.coupling_entry.begin(), schedule.coupling_entry.end());
    for (const FrontalBlock& block : plan->frontal) {
      entries.insert(block.plan->lower->entry.begin(), block.plan->lower->entry.end());
      entries.insert(block.plan->upper->entry.begin(), block.plan->upper->entry.end());
    }
    EXPECT_EQ(std::ssize(entries), a.by_row.nnz()) << seed;
    EXPECT_EQ(std::ssize(std::set(entries.begin(), entries.end())), a.by_row.nnz()) << seed;
    EXPECT_EQ(std::ssize(schedule.coupling_entry), plan->coupling_nnz);

    const auto& [by_row, by_column] = schedule.couplings;
    for (std::size_t b = 0; b + 1 < schedule.bundle_first.size(); ++b) {
      const Range own{schedule.bundle_first[b], schedule.bundle_first[b + 1]};
      ASSERT_TRUE(own.size() > 0 && own.size() <= gpu::bundle_rows);
      EXPECT_EQ(schedule.places[own.begin].row, 0);
      for (Index e = by_row.offsets[own.begin]; e < by_row.offsets[own.end]; ++e)
        EXPECT_LT(by_row.positions[e], own.begin) << seed;
      for (Index k = own.begin; k < own.end; ++k) {
        for (Index e = by_column.offsets[k]; e < by_column.offsets[k + 1]; ++e) {
          EXPECT_GE(by_column.positions[e], own.end) << seed;
          EXPECT_EQ(schedule.coupling_entry[schedule.by_row_of[e]],
                    a.by_row.find(plan->row_order[by_column.positions[e]], plan->column_order[k]));
        }
      }
    }
  }
  EXPECT_GT(with_fronts, 10);
}

}  // namespace
}  // namespace frond::detail
