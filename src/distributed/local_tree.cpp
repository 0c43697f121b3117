// Where a rank has many small subtrees under one shared front, it gets a front with no columns of
// its own above them. That sums their contributions at once, so that only one is kept and sent.
#include "distributed/local_tree.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "core/scan.hpp"
#include "numeric/multifrontal/dependent_columns.hpp"
#include "symbolic/tree/children.hpp"

namespace frond::detail::mpi {
namespace {

template <class Items>
void append(Array<Index>& list, const Items& items) {
  const std::size_t before = list.size();
  list.resize(before + std::size(items));
  std::ranges::copy(items, list.begin() + before);
}

class Cutter {
 public:
  // Front f lies on `ranks[f]`. `places` is scratch, with room for each position.
  Cutter(const Plan& plan, std::span<const Range> ranks, int rank, bool has_gpu,
         std::span<Index> places)
      : plan_(plan),
        tree_(plan.tree),
        ranks_(ranks),
        rank_(rank),
        has_gpu_(has_gpu),
        places_(places) {}

  LocalTree run() && {
    // Children come before their parents, so every subtree is in place when its parent needs it.
    std::vector<std::pair<Index, bool>> stack;
    for (Index f = tree_.front_count() - 1; f >= 0; --f) {
      if (tree_.parent[f] == none && has(f)) stack.emplace_back(f, false);
    }
    while (!stack.empty()) {
      const auto [f, opened] = stack.back();
      if (opened || !is_shared(f)) {
        stack.pop_back();
        opened ? add_shared(f) : local_.roots.push_back(add_subtree(f));
        continue;
      }
      stack.back().second = true;
      const std::span<const Index> children = tree_.children(f);
      for (auto c = children.rbegin(); c != children.rend(); ++c) {
        if (has(*c) && is_shared(*c)) stack.emplace_back(*c, false);
      }
    }
    std::ranges::sort(local_.shared, {},
                      [](const SharedPlace& s) { return std::pair(s.ranks.size(), s.turn); });
    number_boundaries();
    list_children(out());
    copy_entries(*plan_.lower, local_.plan.lower.edit());
    if (!plan_.symmetric) copy_entries(*plan_.upper, local_.plan.upper.edit());
    return std::move(local_);
  }

 private:
  [[nodiscard]] bool has(Index f) const {
    return ranks_[f].begin <= rank_ && rank_ < ranks_[f].end;
  }
  [[nodiscard]] bool is_shared(Index f) const { return ranks_[f].size() > 1; }
  [[nodiscard]] AssemblyTree& out() { return local_.plan.tree; }

  // Its boundary is still in the positions of the whole plan. `origin` is none for a summing front.
  Index add_front(Index origin, std::span<const Index> boundary, std::span<const Index> relative) {
    Index end = out().n();
    for (Index k = 0; origin != none && k < tree_.own_count(origin); ++k) {
      const Index position = tree_.first[origin] + k;
      places_[position] = end++;
      local_.labels[0].push_back(plan_.row_order[position]);
      if (!plan_.symmetric) local_.labels[1].push_back(plan_.column_order[position]);
    }
    out().first.push_back(end);
    out().parent.push_back(none);
    append(out().boundary_list.edit(), boundary);
    append(out().relative_list.edit(), relative);
    out().boundary_offsets.push_back(std::ssize(*out().boundary_list));
    origins_.push_back(origin);
    return out().front_count() - 1;
  }

  Index add_subtree(Index root) {
    Index first = root;
    while (!tree_.children(first).empty()) first = tree_.children(first).front();
    const Index shift = out().front_count() - first;
    for (Index f = first; f <= root; ++f) {
      add_front(f, tree_.boundary(f), tree_.relative(f));
      if (f != root) out().parent.back() = tree_.parent[f] + shift;
    }
    return root + shift;
  }

  // Puts a summing front above the subtrees, if it is far smaller than their contributions
  // together, or if their null pivots could crowd the shared front. Only a front of one rank finds
  // those before they meet. The first reason is not worth the loss of a rank's GPU.
  void sum_if_many(Index f, std::vector<Index>& roots) {
    const Index own = tree_.own_count(f);
    Array<Index> place(own + tree_.boundary_count(f), none);
    double entries = 0;
    for (const Index c : roots) {
      entries += std::pow(out().boundary_count(c), 2.0);
      for (const Index row : out().relative(c)) place[row] = 0;
    }
    const Array<Index> rows =
        indices_where(static_cast<Index>(place.size()), [&](Index i) { return place[i] == 0; });
    const bool crowded =
        host::is_crowded(static_cast<Index>(roots.size()), static_cast<Index>(rows.size()));
    if (!crowded && (has_gpu_ || 2 * std::pow(rows.size(), 2.0) > entries)) return;
    const Array<Index> boundary = tabulate<Index>(static_cast<Index>(rows.size()), [&](Index k) {
      place[rows[k]] = k;
      return rows[k] < own ? tree_.first[f] + rows[k] : tree_.boundary(f)[rows[k] - own];
    });
    const Index sum = add_front(none, boundary, rows);
    Array<Index>& relative = out().relative_list.edit();
    for (const Index c : roots) {
      out().parent[c] = sum;
      for (Offset k = out().boundary_offsets[c]; k < out().boundary_offsets[c + 1]; ++k)
        relative[k] = place[relative[k]];
    }
    roots = {sum};
  }

  void add_shared(Index f) {
    std::vector<Index> roots;
    for (const Index c : tree_.children(f)) {
      if (has(c) && !is_shared(c)) roots.push_back(add_subtree(c));
    }
    if (roots.size() > 1) sum_if_many(f, roots);
    const Index front = add_front(f, tree_.boundary(f), tree_.relative(f));
    for (const Index c : roots) out().parent[c] = front;
    append(local_.roots, roots);
    for (; !orphans_.empty() && tree_.parent[origins_[orphans_.back()]] == f; orphans_.pop_back())
      out().parent[orphans_.back()] = front;
    orphans_.push_back(front);
    local_.shared.push_back({front, f, ranks_[f]});
  }

  void number_boundaries() {
    for (Index& position : out().boundary_list.edit()) position = places_[position];
  }

  // Calls `body(position, here)` in the local order; `here` is whether this rank has that column.
  template <class Body>
  void for_each_position(const Body& body) const {
    for (const Index f : origins_) {
      if (f == none) continue;
      const ColumnBlocks blocks = SharedPlace{f, f, ranks_[f]}.blocks(tree_);
      for (Index j = 0; j < blocks.own(); ++j) {
        body(tree_.first[f] + j,
             !is_shared(f) || ranks_[f].begin + blocks.owner(blocks.block_of(j)) == rank_);
      }
    }
  }

  void copy_entries(const EntryMap& from, EntryMap& to) {
    to.offsets.assign(1, 0);
    for_each_position([&](Index k, bool here) {
      to.offsets.push_back(to.offsets.back() + (here ? from.offsets[k + 1] - from.offsets[k] : 0));
    });
    to.entry.resize(to.offsets.back());
    to.place.resize(to.offsets.back());
    for_each_position([&](Index k, bool /*here*/) {
      const Index first = to.offsets[places_[k]];
      const Index count = to.offsets[places_[k] + 1] - first;
      std::copy_n(from.entry.begin() + from.offsets[k], count, to.entry.begin() + first);
      std::copy_n(from.place.begin() + from.offsets[k], count, to.place.begin() + first);
    });
  }

  const Plan& plan_;
  const AssemblyTree& tree_;
  std::span<const Range> ranks_;
  int rank_;
  bool has_gpu_;
  std::span<Index> places_;  // of the whole plan's positions among the local ones
  LocalTree local_;
  Array<Index> origins_;        // of each local front
  std::vector<Index> orphans_;  // shared fronts whose parents are yet to come
};

constexpr std::size_t array_count = 17;

template <class Body>
void for_each_array(LocalTree& local, const Body& body) {
  AssemblyTree& tree = local.plan.tree;
  EntryMap& lower = local.plan.lower.edit();
  EntryMap& upper = local.plan.upper.edit();
  std::size_t k = 0;
  const auto each = [&](auto&... arrays) {
    static_assert(sizeof...(arrays) == array_count);
    (body(arrays, k++), ...);
  };
  each(tree.first, tree.parent, tree.child_offsets, tree.child_list, tree.boundary_offsets,
       tree.boundary_list.edit(), tree.relative_list.edit(), lower.offsets, lower.entry,
       lower.place, upper.offsets, upper.entry, upper.place, local.labels[0], local.labels[1],
       local.roots, local.shared);
}

// The sizes go first, and the arrays follow only if the other rank has found room for them.
void send(Ranks& ranks, LocalTree& local, int to) {
  std::array<std::size_t, array_count> sizes{};
  for_each_array(local, [&](auto& array, std::size_t k) { sizes[k] = array.size(); });
  MPI_Send(&sizes, sizeof sizes, MPI_BYTE, to, 0, ranks.comm());
  int ready = 0;
  MPI_Recv(&ready, 1, MPI_INT, to, 0, ranks.comm(), MPI_STATUS_IGNORE);
  if (ready == 0) return;
  for_each_array(local, [&](auto& array, std::size_t k) {
    MPI_Send(array.data(), static_cast<int>(sizes[k]), ItemType(sizeof array[0]), to, 0,
             ranks.comm());
  });
}

void receive(Ranks& ranks, LocalTree& local) {
  std::array<std::size_t, array_count> sizes{};
  MPI_Recv(&sizes, sizeof sizes, MPI_BYTE, 0, 0, ranks.comm(), MPI_STATUS_IGNORE);
  ranks.attempt(
      [&] { for_each_array(local, [&](auto& array, std::size_t k) { array.resize(sizes[k]); }); });
  const int ready = ranks.troubled() ? 0 : 1;
  MPI_Send(&ready, 1, MPI_INT, 0, 0, ranks.comm());
  if (ready == 0) return;
  for_each_array(local, [&](auto& array, std::size_t k) {
    MPI_Recv(array.data(), static_cast<int>(sizes[k]), ItemType(sizeof array[0]), 0, 0,
             ranks.comm(), MPI_STATUS_IGNORE);
  });
}

// Tests set FROND_SHARE=always, so that small matrices take the ways of large ones.
bool shares_eagerly() {
  const char* value = std::getenv("FROND_SHARE");
  return value != nullptr && std::string_view(value) == "always";
}

}  // namespace

void deal_out(Ranks& ranks, const Plan* plan, int holder, bool has_gpu, LocalTree& local) {
  if (ranks.is_first()) {
    Array<Range> mapping;
    Array<Index> places;
    ranks.attempt([&] {
      const bool eager = shares_eagerly();
      mapping = holder == none || eager
                    ? map_to_ranks(plan->tree, ranks.size(), eager)
                    : Array<Range>(plan->tree.front_count(), Range{holder, holder + 1});
      places.resize(plan->tree.n());
    });
    for (int r = ranks.size() - 1; r >= 0; --r) {
      bool gpu = has_gpu;
      if (r > 0) MPI_Recv(&gpu, sizeof gpu, MPI_BYTE, r, 0, ranks.comm(), MPI_STATUS_IGNORE);
      ranks.attempt([&] { local = Cutter(*plan, mapping, r, gpu, places).run(); });
      if (r > 0) send(ranks, local, r);
    }
  } else {
    MPI_Send(&has_gpu, sizeof has_gpu, MPI_BYTE, 0, 0, ranks.comm());
    receive(ranks, local);
  }
  local.plan.symmetric = plan != nullptr && plan->symmetric;
  ranks.broadcast(local.plan.symmetric);
  ranks.together([&] {
    local.plan.row_order = tabulate<Index>(local.plan.tree.n(), std::identity());
    local.plan.column_order = local.plan.row_order;
  });
}

}  // namespace frond::detail::mpi
