#include "distributed/rank_factors.hpp"

#include <algorithm>
#include <numeric>

#include "numeric/delays.hpp"

namespace frond::detail::mpi {
namespace {

using Outcome = FactorSummary::Outcome;

// A summary without its list of null pivots.
struct Tally {
  Outcome outcome;
  Index failed_column;
  double failed_pivot;
  Index negative_count;
  Index two_by_two_count;
  Index perturbed_count;
  Offset delayed_count;
  double smallest_pivot;
  double largest_pivot;
  Offset added_nnz;
  double added_flops;
  Index largest_front;
  Offset spilled_bytes;
  bool marginal;
};

}  // namespace

template <class T>
void RankFactors<T>::drop() {
  subtrees_.reset();
  values_ = {};
  vectors_ = {};
  work_ = {};
}

template <class T>
void RankFactors<T>::lay_out(const Plan* plan) {
  drop();
  whole_ = plan;
  if (plan != nullptr) planned_time_ = planned_time(plan->tree);
  ranks_.broadcast(planned_time_);
  // The ranks read each other's panels, whose strips depend on the instructions.
  double narrowest = -static_cast<double>(host::best_instruction_set());
  ranks_.raise<double>({&narrowest, 1});
  any_gpu_ = ranks_.any(gpu_ != nullptr);
  ranks_.together([&] {
    kernels_ = host::kernels_for<T>(static_cast<host::InstructionSet>(-narrowest));
    local_ = std::make_shared<LocalTree>();
  });
  deal_out(ranks_, plan, *local_);

  ranks_.together([&] {
    groups_.clear();
    groups_.reserve(local_->shared.size());
    shared_.assign(local_->shared.size(), {});
    shared_place_.assign(tree().front_count(), none);
  });
  for (Index k = 0; k < std::ssize(shared_); ++k) {
    const SharedPlace& place = local_->shared[k];
    if (groups_.empty() || groups_.back().size() != place.ranks.size())
      groups_.emplace_back(ranks_, place.ranks);
    shared_[k].front = place.front;
    shared_[k].group = &groups_.back();
    shared_[k].plan = place.blocks(tree());
    shared_place_[place.front] = k;
  }
  Plan& local = local_->plan;
  entries_ =
      Route::in_order(ranks_, matrix_.block().entries,
                      std::array{std::span(local.lower.entry), std::span(local.upper.entry)});
  lay_out_vectors();
}

template <class T>
void RankFactors<T>::lay_out_vectors() {
  Array<Index> homes;
  std::array<Array<Index>, 2> labels;
  ranks_.together([&] {
    for (Index f = 0; f < tree().front_count(); ++f) {
      const SharedFront<T>* front = is_shared(f) ? &shared_[shared_place_[f]] : nullptr;
      for (Index j = 0; j < tree().own_count(f); ++j) {
        if (front == nullptr || front->has(front->plan.block_of(j)))
          homes.push_back(tree().first[f] + j);
      }
    }
    for (int s = 0; s < sides(); ++s) {
      labels[s] = tabulate<Index>(static_cast<Index>(homes.size()),
                                  [&](Index k) { return local_->labels[s][homes[k]]; });
      scales_[s].resize(tree().n());
    }
  });
  const Shares& owners = matrix_.block().rows;
  for (int s = 0; s < sides(); ++s) {
    to_positions_[s] = Route::to_places(ranks_, owners, local_->labels[s], local_->plan.row_order);
    to_homes_[s] = Route::to_places(ranks_, owners, labels[s], homes);
  }
}

template <class T>
FactorSummary RankFactors<T>::factor(Method method, const Pivoting& pivoting,
                                     const std::array<const R*, 2>& scales) {
  if (method != std::exchange(method_, method)) drop();
  vector_columns_ = 0;
  for (int s = 0; s < sides(); ++s) {
    to_positions_[s].template fetch<R>(ranks_, dense(scales[s], matrix_.block().own.size()),
                                       scales_[s]);
  }
  ranks_.together([&] { matrix_.host().reserve(values_, entries_.arrivals().total()); });
  entries_.fetch_in_order(ranks_, matrix_.values(), values_.data());

  const ScaledValues<T> a{values_.data(), scales_[0].data(), scales_[sides() - 1].data()};
  FactorSummary summary;
  ranks_.attempt([&] { factor_subtrees(a, pivoting, summary); });
  host::Heap no_heap(nullptr, 0);  // for a rank that has failed already
  const Workshop<T> shop{
      ranks_, *local_, method, kernels_, a, pivoting, subtrees_ ? subtrees_->heap() : no_heap,
      summary};
  DelayBudget budget(planned_time_, pivoting.allowance);
  vector_rows_ = tree().n();
  // A rank that has failed still meets the others at each front, which they then all leave out.
  bool sound = true;
  for (SharedFront<T>& front : shared_) {
    std::array<Array<Index>, 2> labels;
    std::vector<Contribution<T>> contributions;
    std::vector<Array<Index>> places;
    if (front.group->any(shop.failed() || !sound)) {
      sound = false;
      continue;
    }
    const Index own = front.plan.own();
    const Index boundary = front.plan.size() - own;
    sound = inherit(shop, front, labels);
    if (!sound) continue;
    if (!budget.pay(own, boundary, front.inherited)) summary.outcome = Outcome::too_costly;
    ranks_.attempt([&] { list_contributions(front, contributions, places); });
    sound = sum_front<T>(shop, front, contributions) && eliminate(shop, front, labels);
    if (!sound || !front.has(front.plan.panel_count() - 1)) continue;
    const Index delayed = front.delayed_here().size();
    front.first_spare_row = std::exchange(vector_rows_, vector_rows_ + delayed);
    summary.delayed_count += delayed;
    count_growth({own, boundary, front.inherited + own - delayed, front.inherited + own + boundary},
                 method, summary);
  }
  ranks_.together([] {});  // throws on all what one has met
  return combine(summary);
}

// Each rank may spend on delays what one process could, so none gives up where that would not.
template <class T>
void RankFactors<T>::factor_subtrees(const ScaledValues<T>& a, Pivoting pivoting,
                                     FactorSummary& summary) {
  const bool idle = local_->roots.empty();
  if (!subtrees_) {
    subtrees_ = gpu_ != nullptr && !idle ? subtrees_on_gpu<T>(*gpu_, local_, method_)
                                         : subtrees_on_host<T>(matrix_.host(), local_, method_);
  }
  if (!idle)
    pivoting.allowance = 1 + (pivoting.allowance - 1) * planned_time_ / planned_time(tree());
  summary = subtrees_->factor(a, entries_.arrivals().total(), pivoting);
  const auto& labels = local_->labels;
  if (summary.failed_column != none) summary.failed_column = labels[0][summary.failed_column];
  for (NullPivot& pivot : summary.null_pivots)
    pivot = {labels[0][pivot.row], labels[sides() - 1][pivot.column]};
}

// Numbers the columns that the children have delayed, rank by rank, and finds their labels.
template <class T>
bool RankFactors<T>::inherit(const Workshop<T>& shop, SharedFront<T>& front,
                             std::array<Array<Index>, 2>& labels) {
  const Ranks& group = *front.group;
  std::array<Array<Index>, 2> own;
  Shares shares;
  ranks_.attempt([&] {
    shares.resize(group.size());
    front.blocks.assign(front.plan.count(), {});
    front.panels.assign(front.plan.panel_count(), {});
    for (int s = 0; s < sides(); ++s) {
      front.inherited_rows[s].clear();
      const auto add = [&](Index row, Index label) {
        front.inherited_rows[s].push_back(row);
        own[s].push_back(label);
      };
      for (const Index c : tree().children(front.front)) {
        if (is_shared(c)) {
          const SharedFront<T>& child = shared_[shared_place_[c]];
          const Panel<T>& last = child.panels.back();
          for (Index k = 0; k < child.delayed_here().size(); ++k)
            add(child.first_spare_row + k, last.labels[s][last.pivots + k]);
          continue;
        }
        const Index delayed = subtrees_->factors().shape(c).delayed;
        for (Index k = 0; k < delayed; ++k) {
          const Index position = subtrees_->delayed_position(c, s, k);
          add(position, local_->labels[s][position]);
        }
      }
    }
  });
  if (group.any(shop.failed())) return false;
  const auto count = static_cast<int>(own[0].size());
  MPI_Allgather(&count, 1, MPI_INT, shares.counts.data(), 1, MPI_INT, group.comm());
  std::partial_sum(shares.counts.begin(), shares.counts.end(), shares.starts.begin() + 1);
  front.inherited = shares.total();
  front.first_inherited = shares.starts[group.rank()] - front.inherited;
  if (front.inherited == 0) return true;

  ranks_.attempt([&] {
    for (int s = 0; s < sides(); ++s) labels[s].resize(front.inherited);
  });
  if (group.any(shop.failed())) return false;
  for (int s = 0; s < sides(); ++s) {
    MPI_Gatherv(own[s].data(), count, MPI_INT32_T, labels[s].data(), shares.counts.data(),
                shares.starts.data(), MPI_INT32_T, front.plan.owner(0), group.comm());
  }
  return true;
}

template <class T>
void RankFactors<T>::list_contributions(const SharedFront<T>& front,
                                        std::vector<Contribution<T>>& contributions,
                                        std::vector<Array<Index>>& places) const {
  Index next_delayed = front.first_inherited;
  for (const Index c : tree().children(front.front)) {
    // The places of the child's rows, counted from its boundary.
    const auto list_places = [&](Index delayed) {
      const std::span<const Index> relative = tree().relative(c);
      if (delayed == 0) return relative.data();
      Array<Index>& list = places.emplace_back(delayed + relative.size());
      std::iota(list.begin(), list.begin() + delayed, next_delayed);
      std::ranges::copy(relative, list.begin() + delayed);
      next_delayed += delayed;
      return std::as_const(list).data() + delayed;
    };
    if (is_shared(c)) {
      const SharedFront<T>& child = shared_[shared_place_[c]];
      const Index* rows = list_places(child.delayed_here().size());
      for (Index k = child.plan.panel_count() - 1; k < child.plan.count(); ++k) {
        const Block<T>& block = child.blocks[k];
        const bool panel = k < child.plan.panel_count();
        const Range columns = panel ? child.delayed_here() : block.columns;
        if (!child.has(k) || columns.size() == 0) continue;
        contributions.push_back({{block.side(0), block.side(1)},
                                 {columns.begin - block.origin, columns.end - block.origin},
                                 block.end - block.origin,
                                 rows + (columns.begin - child.plan.own())});
        if (panel) continue;
        contributions.back().memory = {block.data[0], block.data[1]};
        contributions.back().bytes = block.bytes();
      }
      continue;
    }
    subtrees_->list_contribution(c, list_places(subtrees_->factors().shape(c).delayed),
                                 contributions);
  }
}

template <class T>
FactorSummary RankFactors<T>::combine(const FactorSummary& own) {
  const Tally tally{own.outcome,        own.failed_column,    own.failed_pivot,
                    own.negative_count, own.two_by_two_count, own.perturbed_count,
                    own.delayed_count,  own.smallest_pivot,   own.largest_pivot,
                    own.added_nnz,      own.added_flops,      own.largest_front,
                    own.spilled_bytes,  own.marginal};
  const std::vector<Tally> tallies = ranks_.gather_lists<Tally>({&tally, 1});
  FactorSummary whole;
  whole.null_pivots = ranks_.gather_lists<NullPivot>(own.null_pivots);
  std::ranges::sort(whole.null_pivots, {}, &NullPivot::row);

  // Of several failures, a spent budget counts first, and then Cholesky's earliest column.
  const auto precedence = [&](const Tally& part) -> Offset {
    const Array<Index>& order = whole_->column_order;
    if (part.outcome == Outcome::too_costly) return -1;
    if (part.outcome == Outcome::not_positive)
      return std::ranges::find(order, part.failed_column) - order.begin();
    return std::ssize(order) + (part.outcome == Outcome::complete ? 1 : 0);
  };
  if (const auto worst = std::ranges::min_element(tallies, {}, precedence);
      worst != tallies.end() && worst->outcome != Outcome::complete) {
    FactorSummary failure;
    failure.outcome = worst->outcome;
    failure.failed_column = worst->failed_column;
    failure.failed_pivot = worst->failed_pivot;
    return failure;
  }
  for (const Tally& part : tallies) {
    whole.negative_count += part.negative_count;
    whole.two_by_two_count += part.two_by_two_count;
    whole.perturbed_count += part.perturbed_count;
    whole.delayed_count += part.delayed_count;
    whole.smallest_pivot = std::min(whole.smallest_pivot, part.smallest_pivot);
    whole.largest_pivot = std::max(whole.largest_pivot, part.largest_pivot);
    whole.marginal = whole.marginal || part.marginal;
    whole.added_nnz += part.added_nnz;
    whole.spilled_bytes += part.spilled_bytes;
    whole.added_flops += part.added_flops;
    whole.largest_front = std::max(whole.largest_front, part.largest_front);
  }
  return whole;
}

#define FROND_INSTANTIATE(T)                                             \
  template void RankFactors<T>::drop();                                  \
  template void RankFactors<T>::lay_out(const Plan*);                    \
  template FactorSummary RankFactors<T>::factor(Method, const Pivoting&, \
                                                const std::array<const Real<T>*, 2>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
