#include "distributed/rank_factors.hpp"

#include <algorithm>
#include <numeric>

#include "numeric/delays.hpp"

namespace frond::detail::mpi {

template <class T>
void RankFactors<T>::drop() {
  subtrees_.reset();
  values_ = {};
  vectors_ = {};
  work_ = {};
}

template <class T>
void RankFactors<T>::lay_out(const Plan* plan, const Shares& owners, Index first, int holder) {
  drop();
  own_count_ = owners.counts[ranks_.rank()];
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
  deal_out(ranks_, plan, holder, gpu_ != nullptr, *local_);
  for (Array<Index>& labels : local_->labels) {
    for (Index& label : labels) label += first;
  }

  ranks_.together([&] {
    for (const SharedPlace& place : local_->shared) groups_.reserve(place.ranks);
    shared_.assign(local_->shared.size(), {});
    shared_place_.assign(tree().front_count(), none);
  });
  for (Index k = 0; k < std::ssize(shared_); ++k) {
    const SharedPlace& place = local_->shared[k];
    shared_[k].front = place.front;
    shared_[k].group = &groups_.join(ranks_, place.ranks);
    shared_[k].plan = place.blocks(tree());
    shared_place_[place.front] = k;
  }
  Plan& local = local_->plan;
  entries_ = Route::in_order(
      ranks_, matrix_.block().entries,
      std::array{std::span(local.lower.edit().entry), std::span(local.upper.edit().entry)});
  lay_out_vectors(owners);
}

template <class T>
void RankFactors<T>::lay_out_vectors(const Shares& owners) {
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
  for (int s = 0; s < sides(); ++s) {
    to_positions_[s] = Route::to_places(ranks_, owners, local_->labels[s], local_->plan.row_order);
    to_homes_[s] = Route::to_places(ranks_, owners, labels[s], homes);
  }
}

template <class T>
FactorSummary RankFactors<T>::factor(Method method, const Pivoting& pivoting,
                                     const std::array<const R*, 2>& scales) {
  const FactorSummary own = factor_share(method, pivoting, scales);
  return combine_summaries(ranks_, {&own, 1},
                           ranks_.is_first() ? whole_->column_order : std::span<const Index>());
}

template <class T>
FactorSummary RankFactors<T>::factor_share(Method method, const Pivoting& pivoting,
                                           const std::array<const R*, 2>& scales) {
  if (method != std::exchange(method_, method)) drop();
  vector_columns_ = 0;
  for (int s = 0; s < sides(); ++s) {
    to_positions_[s].template fetch<R>(ranks_, dense(scales[s], own_count_), scales_[s]);
  }
  ranks_.together([&] { matrix_.host().reserve(values_, entries_.arrivals().total()); });
  entries_.fetch_in_order(ranks_, matrix_.values(), values_.data());

  const ScaledValues<T> a{values_.data(), scales_[0].data(), scales_[sides() - 1].data()};
  FactorSummary summary;
  std::unique_ptr<Outbox<T>> outbox;
  ranks_.attempt([&] { outbox = factor_subtrees(a, pivoting, summary); });
  host::Heap no_heap(nullptr, 0);  // for a rank that has failed already
  const Workshop<T> shop{
      ranks_,  *local_,     method, kernels_, a, pivoting, subtrees_ ? subtrees_->heap() : no_heap,
      summary, outbox.get()};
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
    if (!budget.pay(own, boundary, front.inherited))
      summary.outcome = FactorSummary::Outcome::too_costly;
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
  return summary;
}

// Each rank may spend on delays what one process could, so none gives up where that would not.
template <class T>
std::unique_ptr<Outbox<T>> RankFactors<T>::factor_subtrees(const ScaledValues<T>& a,
                                                           Pivoting pivoting,
                                                           FactorSummary& summary) {
  const bool idle = local_->roots.empty();
  const bool crowded = gpu_ != nullptr && local_->has_summing_front();
  if (crowded) messages_.record(DeviceMessages::Way::from_cpu);
  if (!subtrees_) {
    subtrees_ = gpu_ != nullptr && !idle && !crowded
                    ? subtrees_on_gpu<T>(*gpu_, messages_, local_, method_)
                    : subtrees_on_host<T>(matrix_.host(), local_, method_);
  }
  if (!idle)
    pivoting.allowance = 1 + (pivoting.allowance - 1) * planned_time_ / planned_time(tree());
  summary = subtrees_->factor(a, entries_.arrivals().total(), pivoting);
  const auto& labels = local_->labels;
  if (summary.failed_column != none) summary.failed_column = labels[0][summary.failed_column];
  for (NullPivot& pivot : summary.null_pivots)
    pivot = {labels[0][pivot.row], labels[sides() - 1][pivot.column]};
  if (summary.outcome != FactorSummary::Outcome::complete) return nullptr;
  return subtrees_->offer_contributions();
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

#define FROND_INSTANTIATE(T) template class RankFactors<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
