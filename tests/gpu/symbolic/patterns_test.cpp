// A GPU reads a pattern just as the host does.
#include "core/input_pattern.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/symbolic/symbolic.hpp"
#include "support/require_gpu.hpp"
#include "symbolic/tree/brute_force.hpp"

namespace frond::detail::gpu {
namespace {

struct DeviceReading : testing::Test {
  void SetUp() override { test::require_gpu(is_usable(0)); }

  static void expect_the_hosts(const PatternView& view) {
    const InputPattern wanted = detail::read_pattern(view);
    const auto there = read_pattern(view, Context::gpu());
    ASSERT_NE(there, nullptr);
    const InputPattern found = read_on_device(view, there);
    const auto facts = [](const InputPattern& a) {
      return std::tuple(a.n(), a.nnz, a.padded_nnz(), a.symmetric(), a.source_count(),
                        a.value_count);
    };
    EXPECT_EQ(facts(found), facts(wanted));
    EXPECT_FALSE(found.pattern.is_made() || found.sources.is_made());
    const auto arrays = [](const InputPattern& a) {
      const TwoWayPattern& p = *a.pattern;
      return std::tie(p.by_row.offsets, p.by_row.columns, p.transposed.offsets,
                      p.transposed.columns, p.row_entry, *a.sources);
    };
    EXPECT_TRUE(arrays(found) == arrays(wanted));
  }

  static bool reads(const Pattern& given) {
    return read_pattern(csr(given.n(), given.offsets, given.columns), Context::gpu()) != nullptr;
  }
};

TEST_F(DeviceReading, EachFormatStorageWidthAndBase) {
  std::mt19937 random(1);
  for (const Storage storage : {Storage::full, Storage::symmetric_half, Storage::hermitian_half}) {
    for (const bool symmetric : {true, false}) {
      brute_force::Rows rows = brute_force::random_rows(300, 900, 300, symmetric, random);
      for (Index i = 0; storage != Storage::full && i < 300; ++i)
        std::erase_if(rows[i], [&](Index j) { return symmetric ? j < i : j > i; });
      Pattern a = brute_force::pattern_of(rows).by_row;
      for (const bool sorted : {true, false}) {
        if (!sorted) std::reverse(&a.columns[a.offsets[7]], &a.columns[a.offsets[8]]);
        for (const Format format : {Format::csr, Format::csc})
          expect_the_hosts(PatternView(format, a.n(), a.offsets, a.columns).stored_as(storage));
      }
      std::vector<std::int64_t> row_of;
      std::vector<std::int64_t> column_of;
      for (const Index e : brute_force::shuffled(a.nnz(), random)) {
        row_of.push_back(row_of_entry(a, e) + 1);
        column_of.push_back(a.columns[e] + 1);
      }
      expect_the_hosts(
          PatternView(Format::coo, a.n(), row_of, column_of).stored_as(storage).one_based());
    }
  }
}

TEST_F(DeviceReading, LeavesRepeatedEntriesAndMalformedArraysToTheHost) {
  EXPECT_TRUE(reads({{0, 2, 2, 4}, {2, 0, 1, 2}}));
  for (const Pattern& given :
       {Pattern{{0, 2, 2, 4}, {0, 2, 1, 1}}, Pattern{{0, 2, 2, 4}, {0, 3, 1, 2}},
        Pattern{{0, 2, 2, 4}, {-1, 2, 1, 2}}, Pattern{{1, 2, 2, 4}, {0, 2, 1, 2}},
        Pattern{{0, 2, 2, 3}, {0, 2, 1, 2}}, Pattern{{0, 2, 1, 4}, {0, 2, 1, 2}},
        Pattern{{0, 2, 9, 4}, {0, 2, 1, 2}}})
    EXPECT_FALSE(reads(given));
}

}  // namespace
}  // namespace frond::detail::gpu
