// A range of owned rows: the two blocks, and the entries that go to other owners.
#include <algorithm>

#include "triplets/reference.hpp"

namespace frond::test {
namespace {

using Starts = std::vector<std::int64_t>;

// The entries for each owner, which for the caller are none.
std::vector<EntryList> foreign_entries(const Assembler<Complex>& assembler) {
  const Reader read(assembler.memory(), {});
  const ForeignEntries<Complex> foreign = assembler.foreign();
  const std::vector<std::int32_t> rows = read(foreign.rows);
  const std::vector<std::int32_t> columns = read(foreign.columns);
  const std::vector<Complex> values = read(foreign.values);
  EXPECT_EQ(foreign.starts.back(), rows.size());
  std::vector<EntryList> result(foreign.starts.size() - 1);
  for (std::size_t p = 0; p < result.size(); ++p) {
    for (auto k = foreign.starts[p]; k < foreign.starts[p + 1]; ++k) {
      result[p].push_back({rows.at(k), columns.at(k), values.at(k)});
    }
  }
  return result;
}

// Checks the two blocks against `given`, and returns what of it is foreign.
std::vector<EntryList> check_blocks(const Assembler<Complex>& assembler, const Starts& starts,
                                    int self, const EntryList& given) {
  const auto owner = [&](std::int64_t i) {
    return std::upper_bound(starts.begin(), starts.end(), i) - starts.begin() - 1;
  };
  const std::int64_t first = starts[self];
  EntryList diagonal;
  EntryList off_diagonal;
  std::vector<EntryList> foreign(starts.size() - 1);
  for (const auto& [row, column, value] : summed(given)) {
    if (owner(row) != self) {
      foreign[owner(row)].push_back({row, column, value});
    } else if (owner(column) != self) {
      off_diagonal.push_back({row - first, column, value});
    } else {
      diagonal.push_back({row - first, column - first, value});
    }
  }
  const Reader read(assembler.memory(), {});
  const OffDiagonalBlock<Complex> block = assembler.off_diagonal();
  EXPECT_EQ(assembler.matrix().pattern().n(), starts[self + 1] - first);
  EXPECT_EQ(block.offsets.size(), starts[self + 1] - first + 1);
  EXPECT_EQ(entries_of(assembler), diagonal);
  EXPECT_EQ(read.rows(block.offsets, block.columns, read(block.values)), off_diagonal);
  return foreign;
}

void check_split(const Assembler<Complex>& assembler, const Starts& starts, int self,
                 const EntryList& given) {
  EXPECT_EQ(foreign_entries(assembler), check_blocks(assembler, starts, self, given));
}

class OwnedRows : public OnEachDevice {};
FROND_RUN_ON(OwnedRows, Device::cpu, Device::gpu);

TEST_P(OwnedRows, SplitTripletsForEachOwner) {
  const EntryList first = random_entries(900, 61, -1);
  const EntryList second = random_entries(700, 61, -1, 2);
  for (const Starts& starts : {Starts{0, 61}, {0, 0, 61, 61}, {0, 1, 20, 20, 47, 61}}) {
    for (int self = 0; self + 1 < std::ssize(starts); ++self) {
      Assembler<Complex> assembler({starts, self}, context(), TripletMap::keep);
      check_split(assembler, starts, self, {});
      assembler.add(Triplets(61, first).view());
      check_split(assembler, starts, self, first);
      assembler.add(Triplets(61, second).view());
      check_split(assembler, starts, self, joined(first, second));
      const EntryList next = with_new_values(joined(first, second), 3);
      assembler.assemble(values_of(next));
      check_split(assembler, starts, self, next);
    }
  }
}

TEST_P(OwnedRows, TakeNoMemoryForTheRowsOfOthers) {
  constexpr std::int32_t n = 2'147'483'646;
  const Starts starts{0, n - 9, n - 4, n};
  const Mesh mesh{n, 3, {0, n - 9, n - 1, n - 5, n - 9, 1 << 30}};
  const EntryList triplets{{n - 1, n - 1, 2}, {n - 6, 5, 3}, {7, n - 6, 4}};
  Assembler<Complex> assembler({starts, 1}, context());
  assembler.assemble(assembler.add(mesh.view()), values_of(mesh.triplets()));
  assembler.add(Triplets(n, triplets).view());
  check_split(assembler, starts, 1, joined(mesh.triplets(), triplets));
  EXPECT_LT(assembler.peak_bytes(), 1 << 20);
}

TEST_P(OwnedRows, GiveTheWholeMatrixAfterAnExchange) {
  const Starts starts{0, 130, 131, 400};
  constexpr int owners = 3;
  std::vector<Mesh> meshes;
  std::vector<Assembler<Complex>> assemblers;
  for (int p = 0; p < owners; ++p) {
    meshes.push_back(random_mesh(500, 4, 400, p));
    assemblers.emplace_back(Ownership(starts, p), context(), TripletMap::keep)
        .add(meshes[p].view());
  }
  for (const unsigned step : {0, 1}) {
    EntryList all;
    std::vector<EntryList> received(owners);
    for (int p = 0; p < owners; ++p) {
      const EntryList triplets = meshes[p].triplets(step);
      all = joined(all, triplets);
      assemblers[p].assemble(Batch{0}, values_of(triplets));
      const std::vector<EntryList> sent = foreign_entries(assemblers[p]);
      for (int q = 0; q < owners; ++q) received[q] = joined(received[q], sent[q]);
    }
    for (int p = 0; p < owners; ++p) {
      if (step == 0) {
        assemblers[p].add(Triplets(400, received[p]).view());
      } else {
        assemblers[p].assemble(values_of(received[p]), Update::add);
      }
      check_blocks(assemblers[p], starts, p, all);
    }
  }
}

TEST_P(OwnedRows, HoldTheCallerToAPromiseOfNoForeignRows) {
  const Starts starts{0, 10, 30, 45};
  EntryList entries = random_entries(800, 45, -1);
  std::erase_if(entries, [](const Entry& e) { return e.row >= 30 || (e.row >= 0 && e.row < 10); });
  Assembler<Complex> assembler(Ownership(starts, 1).without_foreign_rows(), context());
  assembler.add(Triplets(45, entries).view());
  EXPECT_TRUE(refuses("triplet 1 of the batch is at (30, 12), in another owner's row", [&] {
    assembler.add(Triplets(45, {{29, 44, 1}, {30, 12, 1}}).view());
  }));
  EXPECT_TRUE(refuses("index 1 of element 0 is 9, in another owner's row", [&] {
    assembler.add(Mesh{45, 2, {10, 9}}.view());
  }));
  check_split(assembler, starts, 1, entries);
}

TEST(Ownership, MustBeAPartitionOfTheRows) {
  const auto refused = [](std::string_view words, const Ownership& ownership) {
    return refuses(words, [&] { const Assembler<double> assembler(ownership); });
  };
  EXPECT_TRUE(refused("the order of the matrix is -1", -1));
  EXPECT_TRUE(refused("from 0 to 2147483646", std::int64_t{1} << 31));
  EXPECT_TRUE(refused("a start for each owner", {Starts{0}, 0}));
  EXPECT_TRUE(refused("ascend from 0", {{1, 5}, 0}));
  EXPECT_TRUE(refused("ascend from 0", {{0, 7, 5}, 0}));
  EXPECT_TRUE(refused("is owner 2, but there are 2", {{0, 3, 5}, 2}));
  EXPECT_TRUE(refused("is owner -1", {{0, 3, 5}, -1}));
}

}  // namespace
}  // namespace frond::test
