// A model of the distributed factorization on 1 to 1,024 ranks. It maps a problem's real tree as
// the library does, and adds up the predicted times and the sizes of its fronts. Nothing is
// factored.
//
//   bench_distributed_model PROBLEM
#include "harness/problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "core/costs.hpp"
#include "distributed/mapping.hpp"
#include "solver/planning/planning.hpp"

namespace {

using namespace frond::detail;

// What a rank holds beside the fronts, in bytes and in scalars. For each entry of its rows: two
// indices and the value. For each that it factors: three indices and the value. And its vectors.
constexpr double row_entry_bytes = 8;
constexpr double factored_entry_bytes = 12;
constexpr double scalars_per_row = 12;
// The first rank also has the whole tree, and whole vectors. Before it factors, it orders.
constexpr double first_row_bytes = 80;
constexpr double ordering_entry_bytes = 20;
constexpr double opposite_entry_bytes = 4;  // of those, which real Cholesky does without
constexpr double ordering_row_bytes = 150;

struct Rank {
  double factoring = 0;  // when it is done, in nanoseconds
  double solving = 0;
  double entries = 0;  // of one side of its fronts
  double peak = 0;
};

double triangle(double order) {
  return order * (order + 1) / 2;
}

// Both sweeps, with a message to and from each rank for each panel.
double shared_solve_time(Index own, Index boundary, int ranks, const mpi::Network& network) {
  const mpi::ColumnBlocks blocks(own, own + boundary, ranks, 0);
  const double per_panel = 2 * cost::core_solve_time(std::min(own, blocks.width()), 0) +
                           2 * network.latency + 0.1 * network.latency * ranks;
  return cost::core_solve_time(own, boundary) / std::min<double>(ranks, blocks.panel_count()) +
         blocks.panel_count() * per_panel;
}

// `heaviness` is the arithmetic of the kind and the scalar over that of real Cholesky, and `bulk`
// their bytes over its.
std::vector<Rank> simulate(const AssemblyTree& tree, int count, double heaviness, double bulk) {
  const Array<Range> mapping = mpi::map_to_ranks(tree, count, false);
  const mpi::Network usual;
  const mpi::Network network{usual.latency / heaviness, usual.per_entry * bulk / heaviness};
  std::vector<Index> order(tree.front_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index f) { return mapping[f].size(); });
  std::vector<Rank> ranks(count);
  for (const Index f : order) {
    const auto group = std::span(ranks).subspan(mapping[f].begin, mapping[f].size());
    const int size = mapping[f].size();
    const Index own = tree.own_count(f);
    const Index rows = own + tree.boundary_count(f);
    const double factoring = std::ranges::max(group, {}, &Rank::factoring).factoring +
                             heaviness * mpi::shared_time(own, rows - own, size, network);
    const double solving = std::ranges::max(group, {}, &Rank::solving).solving +
                           (size == 1 ? cost::core_solve_time(own, rows - own)
                                      : shared_solve_time(own, rows - own, size, usual));
    for (const Index c : tree.children(f)) {
      for (int r = mapping[c].begin; r < mapping[c].end; ++r)
        ranks[r].entries -= triangle(tree.boundary_count(c)) / mapping[c].size();
    }
    const mpi::ColumnBlocks blocks(own, rows, size, f);
    for (Index k = 0; k < blocks.count(); ++k) {
      const Range columns = blocks.columns(k);
      group[blocks.owner(k)].entries +=
          triangle(rows - columns.begin) - triangle(rows - columns.end);
    }
    // The panels on their way, and two of scratch.
    const double buffers =
        (size == 1 ? 2.0 : 2.0 + blocks.slots()) * rows * std::min(own, blocks.width());
    for (Rank& rank : group)
      rank = {factoring, solving, rank.entries, std::max(rank.peak, rank.entries + buffers)};
  }
  return ranks;
}

template <class T>
void model(const bench::Problem& problem) {
  const bench::Sparse& a = problem.a;
  const frond::Options options = frond::Options()
                                     .kind(problem.traits.kind)
                                     .fronts(frond::Use::always)
                                     .block_triangular(frond::Use::never);
  const std::span values(reinterpret_cast<const T*>(a.values.data()), a.columns.size());
  const frond::Analysis analysis(frond::csr(a.n(), a.offsets, a.columns, values), options,
                                 frond::Context::cpu().with_threads(1));
  const Plan& plan = *data_of(analysis)->planning->plan;
  const double sides = plan.symmetric ? 1 : 2;
  const double rows = a.nnz() * (row_entry_bytes + sizeof(T));
  const double spread = rows + a.nnz() * sides / 2 * (factored_entry_bytes + sizeof(T)) +
                        a.n() * scalars_per_row * sizeof(T);
  const double magnitudes = problem.traits.kind == frond::Kind::cholesky ? 0 : sizeof(double);
  const double spared = magnitudes == 0 && a.width == 1 ? opposite_entry_bytes : 0;
  const double ordering =
      a.nnz() * (ordering_entry_bytes + magnitudes - spared) + a.n() * ordering_row_bytes;

  std::printf("n %d, entries of the factors %lld\n", a.n(),
              static_cast<long long>(plan.factor_nnz));
  std::printf("ranks  factor ms  speed-up  solve speed-up  first rank MB  largest other MB\n");
  Rank alone;
  for (int count = 1; count <= 1024; count *= 2) {
    const std::vector<Rank> ranks =
        simulate(plan.tree, count, sides * a.width * a.width, sides * a.width);
    const double factoring = std::ranges::max(ranks, {}, &Rank::factoring).factoring;
    const double solving = std::ranges::max(ranks, {}, &Rank::solving).solving;
    if (count == 1) alone = ranks[0];
    const auto bytes = [&](const Rank& rank) {
      return rank.peak * sides * sizeof(T) + spread / count;
    };
    const double other =
        count == 1 ? 0 : bytes(std::ranges::max(std::span(ranks).subspan(1), {}, &Rank::peak));
    std::printf("%5d %10.0f %9.1f %15.1f %14.0f %17.0f\n", count, factoring / 1e6,
                alone.factoring / factoring, alone.solving / solving,
                std::max(bytes(ranks[0]) + a.n() * first_row_bytes, rows / count + ordering) / 1e6,
                other / 1e6);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("the argument is a file of bench_generate");
  const bench::Problem problem = bench::read_problem(argv[1]);
  problem.traits.complex ? model<std::complex<double>>(problem) : model<double>(problem);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
