// Analyses that start from an earlier one.
#include <frond/front_tree.hpp>
#include <frond/store.hpp>

#include <numeric>
#include <set>

#include "api/revise/changes.hpp"

namespace frond::test {
namespace {

constexpr int side = 48;

Entries grid() {
  return grid_laplacian(side, 0.1);
}

// [0 L; L 0], of which every pivot is a pair.
Entries paired_grids() {
  const Entries half = grid_laplacian(2 * side / 3, 4);
  Entries a{2 * half.n};
  for (const auto& [at, value] : half.values)
    a(at.first, half.n + at.second) = a(half.n + at.second, at.first) = value;
  return a;
}

// A grid with a leaf on most vertices, which share fronts in bundles.
Entries hairy_grid() {
  Entries a = grid_laplacian(2 * side / 3, 0.1);
  for (int i = 0, count = a.n; i < count; ++i) {
    if (i % 5 == 0) continue;
    a(a.n, a.n) = 1;
    join(a, a.n++, i);
  }
  return a;
}

Entries two_grids() {
  Entries a = grid_laplacian(2 * side / 3, 0.1);
  append(a, grid_laplacian(2 * side / 3, 0.1, 2));
  return a;
}

std::vector<Entries> problems() {
  return {grid(),         grid_flow(side), grid_kkt(side), with_fixed_rows(grid_flow(side), side),
          paired_grids(), hairy_grid(),    two_grids()};
}

Analysis reloaded(const Analysis& analysis) {
  return std::get<Analysis>(from_bytes(to_bytes(analysis), analysis.context()));
}

// The entries of the Cholesky factor, by the definition of fill.
std::int64_t count_fill(const Entries& a, std::span<const std::int32_t> order) {
  std::vector<int> step(a.n);
  for (int k = 0; k < a.n; ++k) step[order[k]] = k;
  std::vector<std::set<int>> below(a.n);
  for (const auto& [at, value] : a.values) {
    if (step[at.first] > step[at.second]) below[step[at.second]].insert(step[at.first]);
  }
  std::int64_t count = a.n;
  for (const std::set<int>& rows : below) {
    count += std::ssize(rows);
    if (!rows.empty()) below[*rows.begin()].insert(std::next(rows.begin()), rows.end());
  }
  return count;
}

// The top of a random graph is dense. Planning for a GPU needs none.
TEST(Chains, AreSavedAndRevised) {
  Entries before = grid_laplacian(120, 0.1);
  Random random(1);
  for (int i = 0; i < 12000; ++i) {
    for (int k = 0; k < 3; ++k) join(before, i, (i + 1 + random.below(11999)) % 12000);
  }
  Entries after = before;
  for (const int i : {14000, 14100, 14200}) join(after, i, i + 122);
  const Analysis first(before.matrix(), with_fronts(), Device::gpu);
  const Analysis second = revise(reloaded(first), after.matrix());
  EXPECT_GT(kept(second.report()), 70);
  for (const Analysis& analysis : {first, reloaded(second)}) {
    const FrontTree tree(analysis);
    int links = 0;
    for (std::int64_t f = 0; f < tree.front_count(); ++f) {
      EXPECT_LE(tree.pivot_count(f), 4096);
      if (tree.parent(f) >= 0 && tree.pivot_count(f) + tree.pivot_count(tree.parent(f)) > 4096)
        ++links;
    }
    EXPECT_GT(links, 0);
  }
  const Analysis counted(after.matrix(), Options().permutation(order_of(second)), Device::cpu);
  EXPECT_NEAR(second.report().factor_nnz(), counted.report().factor_nnz(), 1000);
}

using Revise = OnEachDevice;
FROND_RUN_ON_EACH_DEVICE(Revise);

TEST_P(Revise, KeepsMostOfTheOrderAndSolvesInEachScalar) {
  for (const Entries& before : problems()) {
    const Entries after = with_local_edges(before);
    for_each_scalar([&]<class T>(T /*zero*/) {
      const Matrix<T> a = after.matrix<T>();
      const Analysis revised = revise(Analysis(before.matrix<T>(), with_fronts(), context()), a);
      EXPECT_GE(kept(revised.report<T>()), 70) << revised.report<T>();
      EXPECT_TRUE(factors_and_solves(revised, a));
    });
  }
}

TEST_P(Revise, CostsLittleMoreFlopsAndDelaysThanAFreshAnalysis) {
  for (const Entries& before : problems()) {
    const Matrix<double> a = with_local_edges(before, 2).matrix();
    Factorization<double> revised(revise(Analysis(before.matrix(), with_fronts(), context()), a));
    Factorization<double> fresh = analysed(a, with_fronts());
    ASSERT_TRUE(succeeds(revised.factor(a.values())));
    ASSERT_TRUE(succeeds(fresh.factor(a.values())));
    EXPECT_GT(kept(revised.report()), 0);
    EXPECT_LT(revised.report().factor_flops(), 1.3 * fresh.report().factor_flops());
    EXPECT_LE(revised.report().delayed_pivots(), fresh.report().delayed_pivots() + a.n() / 500);
  }
}

// Adds edges, nearby or far apart; or adds, removes or renumbers rows. Returns the earlier indices.
std::vector<int> change_somehow(Entries& a, bool may_remove, Random& random) {
  const auto any_region = [&] { return ball(a, random.below(a.n), 1 + random.below(20)); };
  const std::vector<int> region = any_region();
  std::vector<int> index;
  switch (random.below(may_remove ? 5 : 4)) {
    case 0:
      add_edges(a, region, region, random);
      break;
    case 1:
      add_edges(a, region, any_region(), random);
      break;
    case 2:
      for (const int i : region) {
        a(a.n, a.n) = 1;
        if (++a.n; !random.one_in(4)) join(a, a.n - 1, i);
      }
      break;
    case 3:
      add_edges(a, region, region, random);
      a = selected(a, index = random.permutation(a.n));
      break;
    default:
      for (int i = 0; i < a.n; ++i) {
        if (std::ranges::count(region, i) == 0) index.push_back(i);
      }
      a = selected(a, index);
  }
  return index;
}

// The loader checks that each front has just the rows that it needs.
TEST(Revised, AnalysesFollowAnySequenceOfChangesAlsoThroughFiles) {
  int seed = 0;
  int revisions = 0;
  int steps = 0;
  for (const Ordering ordering : {Ordering::nd, Ordering::amd}) {
    for (Entries entries : problems()) {
      SCOPED_TRACE(++seed);
      Random random(seed);
      Analysis analysis(entries.matrix(), with_fronts(ordering), Context::cpu());
      const Kind kind = analysis.report().kind();
      for (int step = 0; step < 8; ++step, ++steps) {
        const std::vector<int> index = change_somehow(entries, kind != Kind::ldlt, random);
        const Matrix<double> a = entries.matrix();
        const Analysis from_file = revise(reloaded(analysis), a, {index});
        analysis = revise(analysis, a, {index});
        const Report report = analysis.report();
        revisions += kept(report) > 0 ? 1 : 0;
        ASSERT_TRUE(factors_and_solves(from_file, a)) << step;
        EXPECT_EQ(order_of(from_file), order_of(analysis));
        EXPECT_EQ(kept(reloaded(analysis).report()), kept(report));
        EXPECT_NEAR(from_file.report().factor_nnz(), report.factor_nnz(),
                    report.factor_nnz() / 100.0);
        if (kind == Kind::lu) continue;
        // As in a fresh analysis, entries are counted before the columns of each front are sorted.
        // That can spare a few, and add a few where a pair must stay together.
        const std::int64_t fill = count_fill(entries, analysis.permutation());
        EXPECT_GE(report.factor_nnz(), kind == Kind::cholesky ? fill : fill - fill / 1000);
        EXPECT_LE(report.factor_nnz(), fill + fill / 20);
      }
    }
  }
  EXPECT_GT(revisions, 3 * steps / 4);
}

TEST(Revised, TheSamePatternKeepsItsWholeOrder) {
  const Matrix<double> a = grid().matrix();
  const Analysis earlier(a, with_fronts(), Context::cpu());
  const Analysis revised = revise(earlier, a.view().pattern());
  EXPECT_EQ(kept(earlier.report()), -1);
  EXPECT_EQ(kept(revised.report()), 100);
  EXPECT_EQ(order_of(revised), order_of(earlier));
  EXPECT_EQ(revised.report().factor_nnz(), earlier.report().factor_nnz());
}

TEST(Revised, TheOrderDoesNotDependOnTheThreads) {
  const Entries before = grid_laplacian(300, 0.1);
  const Matrix<double> a = with_local_edges(before).matrix();
  const Analysis earlier(before.matrix(), with_fronts(), Context::cpu());
  const auto on = [&](int threads) {
    return revise(earlier, a, {.context = Context::cpu().with_threads(threads)});
  };
  EXPECT_GT(kept(on(1).report()), 80);
  EXPECT_EQ(order_of(on(1)), order_of(on(4)));
}

TEST(Revised, TheKindFollowsTheNewValues) {
  Entries a = grid();
  const Analysis definite(a.matrix(), with_fronts(), Context::cpu());
  for (const int i : ball(a, a.n / 3, 10)) {  // multipliers that tie two distant regions
    a(a.n, i) = a(i, a.n) = 1;
    a(a.n, i + 1000) = a(i + 1000, a.n) = -1;
    ++a.n;
  }
  const Analysis saddle = revise(definite, a.matrix());
  EXPECT_EQ(saddle.report().kind(), Kind::ldlt);
  EXPECT_GT(kept(saddle.report()), 70);
  EXPECT_TRUE(factors_and_solves(saddle, a.matrix()));

  a(100, 103) = 0.5;
  const Analysis unsymmetric = revise(saddle, a.matrix());
  EXPECT_EQ(unsymmetric.report().kind(), Kind::lu);
  EXPECT_TRUE(factors_and_solves(unsymmetric, a.matrix()));
}

TEST(Revised, AnEarlierAnalysisThatDoesNotServeGivesAFreshOneAndANote) {
  const Matrix<double> a = with_local_edges(grid()).matrix();
  const Context cpu = Context::cpu();
  const auto expect_fresh = [&](const Analysis& earlier, const Options& options) {
    const Analysis revised = revise(earlier, a, {.options = options});
    EXPECT_EQ(kept(revised.report()), 0);
    EXPECT_EQ(order_of(revised), order_of(Analysis(a, options, cpu)));
  };
  for (const Entries& unlike : {Entries{0}, grid_laplacian(side - 5, 0.1), paired_grids()})
    expect_fresh(Analysis(unlike.matrix(), with_fronts(), cpu), with_fronts());
  for (const Options& other : {with_fronts(Ordering::amd), with_fronts(Ordering::rcm),
                               with_fronts().fill_level(1), with_fronts().fronts(Use::never)}) {
    expect_fresh(Analysis(grid().matrix(), other, cpu), with_fronts());
    expect_fresh(Analysis(grid().matrix(), with_fronts(), cpu), other);
  }
  EXPECT_EQ(revise(Analysis(a, with_fronts(), cpu), Entries{0}.matrix()).n(), 0);
}

TEST(Revised, AnOrderThatHasWornOutIsMadeAfresh) {
  Analysis analysis(grid().matrix(), with_fronts(), Context::cpu());
  int afresh = 0;
  for (int step = 0; step < 120; ++step) {  // each changes about a fiftieth of the rows
    analysis = reloaded(revise(analysis, with_local_edges(grid(), step).matrix()));
    afresh += kept(analysis.report()) == 0 ? 1 : 0;
  }
  EXPECT_GE(afresh, 1);
  EXPECT_LE(afresh, 6);
}

TEST(Revised, EarlierIndicesCountFromTheBaseOfThePattern) {
  const Matrix<double> before = grid().matrix();
  const std::vector<int> index = Random(3).permutation(before.n());
  const Matrix<double> a = selected(grid(), index).matrix();
  const auto plus_one = [](const auto& indices) {
    std::vector<std::int64_t> result(indices.begin(), indices.end());
    for (std::int64_t& i : result) ++i;
    return result;
  };
  const auto offsets = plus_one(a.offsets());
  const auto columns = plus_one(a.columns());
  const auto from_one = plus_one(index);
  const PatternView pattern = csr(a.n(), offsets, columns).one_based();
  const Analysis earlier(before, with_fronts(), Context::cpu());
  EXPECT_EQ(kept(revise(earlier, pattern, {from_one}).report()), 100);
  EXPECT_TRUE(refuses("must be from 1", [&] { (void)revise(earlier, pattern, {index}); }));
}

TEST(Revised, BadEarlierIndicesAreRefused) {
  const Matrix<double> a = grid_laplacian(2, 1).matrix();
  const auto refused = [&](std::string_view words, const Options& options,
                           const std::vector<int>& index) {
    return refuses(words, [&] { (void)revise(Analysis(a, options), a, {index}); });
  };
  EXPECT_TRUE(refused("there are 3 earlier indices", {}, {0, 1, 2}));
  EXPECT_TRUE(refused("row 3 is 4", {}, {0, 1, 2, 4}));
  EXPECT_TRUE(refused("two rows have the earlier index 1", {}, {0, 1, 1, -1}));
  const std::vector<int> order{3, 2, 1, 0};
  EXPECT_TRUE(refused("option permutation still", Options().permutation(order), {1, 0, 2, 3}));
}

}  // namespace
}  // namespace frond::test
