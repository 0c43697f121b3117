#include "distributed/mapping.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "core/costs.hpp"
#include "numeric/dense/kernels/kernels.hpp"
#include "symbolic/tree/tree_part.hpp"

namespace frond::detail::mpi {
namespace {

// Wider blocks make quicker updates, and narrower ones share a front more evenly. A width is taken
// if it leaves each rank so many blocks.
constexpr Index least_blocks_per_rank = 8;
constexpr Index widest_block = 3 * host::tile_granule;

// Subtrees are split no further once the slower half of the ranks is this close to the mean.
constexpr double tolerated_imbalance = 0.01;
// The splits that an eager mapping makes at least, for each group of ranks.
constexpr int eager_splits = 3;

// Some subtrees, dealt to the lower and the upper ranks of a group.
struct Deal {
  int lower_ranks = 0;
  std::array<std::vector<Index>, 2> roots;
  std::array<double, 2> work{};
  double time = 0;
};

class Mapper {
 public:
  Mapper(const AssemblyTree& tree, bool eager)
      : tree_(tree),
        eager_(eager),
        work_(tree.front_count(), 0.0),
        ranks_(tree.front_count(), Range{}) {
    for (Index f = 0; f < tree.front_count(); ++f) {
      work_[f] += cost::core_factor_time(tree.own_count(f), tree.boundary_count(f));
      if (tree.parent[f] != none) work_[tree.parent[f]] += work_[f];
    }
  }

  Array<Range> run(int ranks) && {
    const Array<Index> roots = whole_tree(tree_).roots;
    map({roots.begin(), roots.end()}, {0, ranks});
    for (Index f = tree_.front_count() - 1; f >= 0; --f) {
      if (ranks_[f].size() == 0) ranks_[f] = ranks_[tree_.parent[f]];
    }
    return std::move(ranks_);
  }

 private:
  [[nodiscard]] auto lighter() const {
    return [this](Index a, Index b) { return std::pair(work_[a], b) < std::pair(work_[b], a); };
  }

  // Each subtree, from the heaviest on, goes where it would end sooner.
  [[nodiscard]] Deal deal(std::span<const Index> descending, int lower_ranks, int ranks) const {
    Deal result;
    result.lower_ranks = lower_ranks;
    const std::array<int, 2> sizes{lower_ranks, ranks - lower_ranks};
    for (const Index f : descending) {
      const auto end = [&](int half) { return (result.work[half] + work_[f]) / sizes[half]; };
      // The first rank has other work and data, so ties go to the upper half.
      const int half = end(0) < end(1) ? 0 : 1;
      result.time = std::max(result.time, end(half));
      result.work[half] += work_[f];
      result.roots[half].push_back(f);
    }
    return result;
  }

  [[nodiscard]] Deal best_deal(std::vector<Index> roots, int ranks) const {
    std::sort(roots.rbegin(), roots.rend(), lighter());
    Deal even = deal(roots, ranks / 2, ranks);
    // That a subtree can be split at all shows only when it is.
    if (roots.size() == 1) even.time = work_[roots[0]];
    if (roots.size() <= 1) return even;
    const double share = even.work[0] / (even.work[0] + even.work[1]);
    const int fitting = std::clamp(static_cast<int>(std::lround(share * ranks)), 1, ranks - 1);
    if (fitting == even.lower_ranks) return even;
    Deal uneven = deal(roots, fitting, ranks);
    return uneven.time < even.time ? uneven : even;
  }

  // Shares the heaviest root among the whole group, again and again, and keeps the quickest stage.
  void map(std::vector<Index> roots, Range group) {
    const int ranks = group.size();
    if (ranks == 1 || roots.empty()) {
      for (const Index f : roots) ranks_[f] = group;
      return;
    }
    std::ranges::make_heap(roots, lighter());
    std::vector<Index> shared;
    double time_above = 0;
    Deal best{.roots = {}, .time = std::numeric_limits<double>::infinity()};
    std::size_t best_count = 0;
    for (std::size_t next_trial = eager_ ? eager_splits : 0; time_above < best.time;) {
      if (shared.size() == next_trial || roots.empty()) {
        next_trial += 1 + next_trial / 8;
        Deal trial = best_deal(roots, ranks);
        const double mean = (trial.work[0] + trial.work[1]) / ranks;
        const bool even = trial.time <= mean + tolerated_imbalance * (mean + time_above);
        if ((trial.time += time_above) < best.time) {
          best = std::move(trial);
          best_count = shared.size();
        }
        if (even) break;
      }
      std::ranges::pop_heap(roots, lighter());
      const Index f = shared.emplace_back(roots.back());
      roots.pop_back();
      time_above += shared_time(tree_.own_count(f), tree_.boundary_count(f), ranks);
      for (const Index child : tree_.children(f)) {
        roots.push_back(child);
        std::ranges::push_heap(roots, lighter());
      }
    }
    for (std::size_t k = 0; k < best_count; ++k) ranks_[shared[k]] = group;
    if (best.roots[0].empty() && best.roots[1].size() == 1)
      return map(std::move(best.roots[1]), {group.end - 1, group.end});
    const int middle = group.begin + best.lower_ranks;
    map(std::move(best.roots[0]), {group.begin, middle});
    map(std::move(best.roots[1]), {middle, group.end});
  }

  const AssemblyTree& tree_;
  bool eager_;
  Array<double> work_;  // of each subtree
  Array<Range> ranks_;
};

}  // namespace

ColumnBlocks::ColumnBlocks(Index own, Index size, int ranks, Index turn)
    : own_(own), size_(size), ranks_(ranks), turn_(turn % ranks) {
  const Index fitting = size / ranks / least_blocks_per_rank;
  width_ = std::clamp(fitting - fitting % host::tile_granule, host::tile_granule, widest_block);
}

// A pass with the narrowest panel alone is bound by memory: 16 cores of a Xeon then do 36 Gflop/s
// each, and 55 with the widest. Few ranks have narrow blocks only in small fronts.
Index ColumnBlocks::pass_panels() const {
  return std::clamp(ranks_ / 2, 1, divide_up(widest_block, width_));
}

// The ranks share the arithmetic and the summing, and each receives every panel. They cannot be
// quicker than the chain of panels, of which each is updated, factored and sent before the next.
double shared_time(Index own, Index boundary, int ranks, const Network& network) {
  const double alone = cost::core_factor_time(own, boundary);
  if (ranks == 1) return alone;
  const ColumnBlocks blocks(own, own + boundary, ranks, 0);
  const double size = blocks.size();
  const double busy = std::min<double>(ranks, blocks.count());
  const double rows = boundary + own / 2.0;
  const double receiving = own * rows * network.per_entry;
  const double width = std::min(own, blocks.width());
  const double panel_work = cost::core_factor_time(width, rows) - cost::core_factor_time(0, rows);
  const double chain =
      receiving + blocks.panel_count() * (3 * panel_work * width / (rows + width) +
                                          network.latency * std::log2(2.0 * ranks));
  const double summing = size * size / busy * network.per_entry + network.latency * (8 + ranks);
  return summing + std::max(alone / busy + receiving, chain);
}

Array<Range> map_to_ranks(const AssemblyTree& tree, int ranks, bool eager) {
  return Mapper(tree, eager).run(ranks);
}

}  // namespace frond::detail::mpi
