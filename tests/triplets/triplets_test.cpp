// Triplets, in one batch and in many, and new values for them.
#include "triplets/reference.hpp"

namespace frond::test {
namespace {

class TripletAssembly : public OnEachDevice {
 protected:
  static Assembler<Complex> keeping(std::int64_t n) {
    return Assembler<Complex>(n, context(), TripletMap::keep);
  }

  template <Scalar T, class I>
  static void check_types() {
    const EntryList first = random_entries(3001, 37, -2);
    const EntryList second = random_entries(1777, 53, -2, 2);
    Assembler<T> assembler(53, context(), TripletMap::keep);
    assembler.add(Triplets<T, I>(53, first).view());
    EXPECT_EQ(entries_of(assembler), as<T>(summed(first)));
    assembler.add(Triplets<T, I>(53, second).view());
    EXPECT_EQ(entries_of(assembler), as<T>(summed(joined(first, second))));
    const EntryList next = with_new_values(joined(first, second), 3);
    assembler.assemble(values_of<T>(next));
    EXPECT_EQ(entries_of(assembler), as<T>(summed(next)));
  }
};
FROND_RUN_ON(TripletAssembly, Device::cpu, Device::gpu);

TEST_P(TripletAssembly, TakesEveryScalarAndIndex) {
  check_types<float, std::int32_t>();
  check_types<double, std::int64_t>();
  check_types<std::complex<float>, std::int64_t>();
  check_types<std::complex<double>, std::int32_t>();
}

TEST_P(TripletAssembly, MatchesTheReferenceAtOddSizes) {
  for (const int n : {1, 2, 31, 32, 33, 1023, 70001}) {
    for (const int count : {1, 31, 257, 2049, 17011}) {
      const EntryList entries = random_entries(count, n, -1);
      Assembler<Complex> assembler(n, context());
      assembler.add(Triplets(n, entries).view());
      ASSERT_EQ(entries_of(assembler), summed(entries)) << n << ", " << count;
      EXPECT_EQ(assembler.matrix().pattern().n(), n);
      EXPECT_EQ(assembler.memory(), on_gpu() ? Memory::device : Memory::host);
    }
  }
}

TEST_P(TripletAssembly, TakesEmptyInput) {
  for (const int n : {0, 5}) {
    Assembler<Complex> assembler = keeping(n);
    EXPECT_EQ(entries_of(assembler), EntryList());
    assembler.assemble({});
    const Batch empty = assembler.add(Triplets(n, {}).view());
    assembler.assemble(empty, {});
    const EntryList skipped{{-1, 0, 1}, {99, -7, 2}};
    assembler.add(Triplets(n, skipped).view());
    assembler.assemble(values_of(skipped));
    EXPECT_EQ(entries_of(assembler), EntryList());
    EXPECT_EQ(assembler.matrix().pattern().outer().size(), n + 1);
    if (n == 0) continue;
    assembler.add(Triplets(n, {{4, 2, 3}}).view());
    assembler.assemble(std::vector<Complex>{5, 6, 7});
    EXPECT_EQ(entries_of(assembler), EntryList({{4, 2, 7}}));
    assembler.assemble(empty, {});
    EXPECT_EQ(entries_of(assembler), EntryList({{4, 2, 0}}));
  }
}

TEST_P(TripletAssembly, TakesOneBasedIndicesOfMixedWidths) {
  const std::vector<std::int64_t> rows{3, 1, -1, 3};
  const std::vector<std::int32_t> columns{1, 3, 2, 1};
  Assembler<double> assembler(3, context());
  assembler.add(coo(3, rows, columns, std::vector<double>{1, 2, 3, -1}).one_based());
  EXPECT_EQ(entries_of(assembler), EntryList({{0, 2, 2}, {2, 0, 0}}));
}

// These values round, so only one order of summing gives the reference's bits.
TEST_P(TripletAssembly, SumsInTheOrderGivenWhateverTheBatchesAndThreads) {
  EntryList entries = joined(random_entries(60000, 90), random_entries(9000, 1));
  for (Entry& entry : entries) entry.value /= 7;
  const EntryList expected = summed(entries);
  for (const std::ptrdiff_t step : {69000, 55555, 4999}) {
    Assembler<Complex> assembler(90, context().with_threads(step % 3 + 2), TripletMap::keep);
    for (auto next = entries.begin(); next != entries.end();) {
      const auto first = std::exchange(next, next + std::min(step, entries.end() - next));
      assembler.add(Triplets(90, {first, next}).view());
    }
    EXPECT_EQ(entries_of(assembler), expected);
    assembler.assemble(values_of(with_zeros(entries)));
    assembler.assemble(values_of(entries));
    EXPECT_EQ(entries_of(assembler), expected);
  }
}

TEST_P(TripletAssembly, TakesNewValuesBatchByBatch) {
  const EntryList first = random_entries(700, 40, -1);
  const EntryList second = random_entries(300, 60, -1, 2);
  Assembler<Complex> assembler = keeping(60);
  const Batch a = assembler.add(Triplets(60, first).view().pattern());
  const Batch b = assembler.add(Triplets(60, second).view().pattern());
  EXPECT_EQ(entries_of(assembler), with_zeros(summed(joined(first, second))));
  assembler.assemble(a, values_of(first));
  assembler.assemble(b, values_of(second), Update::add);
  EXPECT_EQ(entries_of(assembler), summed(joined(first, second)));
  assembler.assemble(b, values_of(second));
  EXPECT_EQ(entries_of(assembler), summed(joined(with_zeros(first), second)));
}

TEST_P(TripletAssembly, NeedsMemoryForTheResultAndOneBatch) {
  constexpr int n = 50;
  constexpr int batch = 4000;
  const auto peak = [&](int batches, TripletMap map) {
    Assembler<double> assembler(n, context(), map);
    for (int k = 0; k < batches; ++k) {
      assembler.add(Triplets<double>(n, random_entries(batch, n, 0, k)).view());
    }
    return assembler.peak_bytes();
  };
  constexpr int scratch = 64 << 10;  // of the device's sort
  EXPECT_LE(peak(100, TripletMap::discard), 64 * (n * n + batch) + scratch);
  // The map is one index a triplet, and the old one lasts until the new one is made.
  EXPECT_LE(peak(100, TripletMap::keep), peak(100, TripletMap::discard) + 2 * 4 * 100 * batch);
}

TEST_P(TripletAssembly, FeedsAFactorization) {
  constexpr int n = 301;
  EntryList entries;
  for (int i = 0; i <= n; ++i) {  // springs between two walls, which have the index -1
    const int left = i - 1;
    const int right = i < n ? i : -1;
    entries =
        joined(entries, {{left, left, 1}, {left, right, -1}, {right, left, -1}, {right, right, 1}});
  }
  Triplets<double> triplets(n, entries);
  Assembler<double> assembler(n, context(), TripletMap::keep);
  assembler.add(triplets.view());
  Factorization<double> factors(Analysis(assembler.matrix(), {}, context()));
  for (double& value : triplets.values) value *= 4;
  assembler.assemble(triplets.values);
  ASSERT_TRUE(succeeds(factors.factor(assembler.matrix().values())));
  std::vector<double> x(n, 8);
  ASSERT_TRUE(succeeds(factors.solve(x, x)));
  for (int i = 0; i < n; ++i) EXPECT_NEAR(x[i], (i + 1) * (n - i), 1e-6);
}

TEST_P(TripletAssembly, NamesTheFirstBadTripletAndLosesNothing) {
  const EntryList good = random_entries(5000, 20);
  Assembler<Complex> assembler = keeping(20);
  assembler.add(Triplets(20, good).view());
  EntryList bad = good;
  bad[4000].row = 20;
  bad[1234] = {3, (std::int64_t{1} << 32) + 1, 0};
  EXPECT_TRUE(
      refuses("triplet 1234 of the batch is at (3, 4294967297), outside the range from 0 to 19",
              [&] { assembler.add(Triplets<Complex, std::int64_t>(20, bad).view()); }));
  EXPECT_TRUE(refuses("triplet 2 of the batch is at (0, 5), outside the range from 1 to 20", [&] {
    assembler.add(Triplets(20, {{20, 20, 1}, {0, 5, 1}}).view().one_based());
  }));
  EXPECT_EQ(entries_of(assembler), summed(good));
  const EntryList next = with_new_values(good, 2);
  assembler.assemble(values_of(next));
  EXPECT_EQ(entries_of(assembler), summed(next));
}

TEST_P(TripletAssembly, RefusesMisuse) {
  const std::vector<int> two{0, 1};
  const std::vector<int> three{0, 1, 2};
  const std::vector<double> values{1, 2};
  const std::vector<double> one{1};
  Assembler<double> plain(2, context());
  EXPECT_TRUE(refuses("frond::coo", [&] { plain.add(csr(2, three, two, values)); }));
  EXPECT_TRUE(refuses("3 row indices but 2", [&] { plain.add(coo(2, three, two, values)); }));
  EXPECT_TRUE(refuses("1 values, but 2", [&] { plain.add(coo(2, two, two, one)); }));
  EXPECT_TRUE(refuses("of order 3", [&] { plain.add(coo(3, two, two, values)); }));
  EXPECT_TRUE(refuses("stored_as", [&] {
    plain.add(coo(2, two, two, values).stored_as(Storage::symmetric_half));
  }));
  EXPECT_TRUE(refuses("TripletMap::keep", [&] { plain.add(coo(2, two, two)); }));
  plain.add(coo(2, two, two, values));
  EXPECT_TRUE(refuses("TripletMap::keep", [&] { plain.assemble(values); }));

  Assembler<double> kept(2, context(), TripletMap::keep);
  const Batch batch = kept.add(coo(2, two, two, values));
  EXPECT_TRUE(refuses("1 values, but 2", [&] { kept.assemble(batch, one); }));
  EXPECT_TRUE(refuses("null", [&] { kept.assemble(dense<const double>(nullptr, 2)); }));
  EXPECT_TRUE(refuses("no batch 1", [&] { kept.assemble(Batch{1}, values); }));
  plain = std::move(kept);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(refuses("moved from", [&] { kept.assemble(values); }));
}

TEST_P(TripletAssembly, RefusesItsOwnValuesAsNewOnes) {
  const EntryList entries{{1, 1, 3}, {0, 0, 5}};
  Assembler<Complex> assembler = keeping(2);
  const Batch batch = assembler.add(Triplets(2, entries).view());
  const DenseView<const Complex> own = assembler.matrix().values();
  EXPECT_TRUE(refuses("overlap", [&] { assembler.assemble(own); }));
  EXPECT_TRUE(refuses("overlap", [&] { assembler.assemble(batch, own, Update::add); }));
  EXPECT_EQ(entries_of(assembler), summed(entries));
}

TEST(Assembler, RefusesAGpuWhereThereIsNone) {
  if (gpu_available()) GTEST_SKIP() << "there is a GPU";
  EXPECT_TRUE(throws(ErrorCode::device_fault, "no GPU",
                     [] { const Assembler<double> assembler(3, Context::gpu()); }));
}

}  // namespace
}  // namespace frond::test
