// Threads take tasks of subtrees in post-order. Above those, the thread that ends the last child of
// a front goes on to factor it, and threads that have run out of tasks help inside large fronts.
#include "numeric/multifrontal/multifrontal.hpp"

#include <algorithm>
#include <atomic>
#include <limits>

#include "core/float_mode.hpp"
#include "core/scan.hpp"
#include "core/stopwatch.hpp"
#include "numeric/front_times.hpp"
#include "numeric/multifrontal/worker.hpp"

namespace frond::detail::host {
namespace {

// Progress is reported in steps of at least this share of the work.
constexpr double progress_step = 1.0 / 256;

double factor_time(double own, double boundary) {
  const double size = own + boundary;
  return 100 + 40 * own + 0.4 * size * size + 0.03 * own * (own * own / 3 + boundary * size);
}

template <class R>
const R* by_position(const R* scale, const Array<Index>& order, Heap& heap) {
  auto* ordered = static_cast<R*>(heap.take(order.size() * sizeof(R), Lifetime::lasting));
  for_each_index(static_cast<Index>(order.size()), item_grain,
                 [&](Index k) { ordered[k] = scale[order[k]]; });
  return ordered;
}

// One run over the tree.
template <class T>
class Walk {
 public:
  Walk(const Job<T>& job, const Schedule& schedule, Progress& progress)
      : job_(job), tree_(job.plan.tree), schedule_(schedule), progress_(progress) {
    if (schedule.stage_count() > 1) children_done_.assign(tree_.front_count(), 0);
  }

  // One thread's share. The fill of a dominant matrix decays until it underflows, and subnormal
  // numbers are slow. Beside scaled entries near 1 they are as good as zero.
  void work(std::size_t refill_bytes) {
    const FloatModeScope scope(callers_mode_.flushing());
    const Index task_count = schedule_.stage(0).end;
    try {
      Lane lane{Worker<T>(job_, refill_bytes)};
      for (Index t = next_task_++; t < task_count; t = next_task_++) {
        for (const Index f : schedule_.task(t)) climb_from(f, lane);
      }
      merge(lane.worker.summary());
    } catch (...) {
      first_failed_ = none;
      throw;
    }
  }

  FactorSummary summary() && {
    if (failure_.outcome != Outcome::complete) return failure_;
    std::ranges::sort(total_.null_pivots, {}, &NullPivot::row);
    return std::move(total_);
  }

 private:
  struct Lane {
    Worker<T> worker;
    double unreported = 0;
  };

  // Fronts before a failed one are still factored, so that the failure reported is the first.
  void climb_from(Index f, Lane& lane) {
    while (f < first_failed_.load(std::memory_order_relaxed) && factor(f, lane)) {
      f = tree_.parent[f];
      if (f == none || !schedule_.above_subtrees(f)) return;
      if (++std::atomic_ref(children_done_[f]) < std::ssize(tree_.children(f))) return;
    }
  }

  bool factor(Index f, Lane& lane) {
    double reported = 0;
    const auto report = [&](double done) {
      if (!progress_.watched()) return;
      const double time = factor_time(tree_.own_count(f), tree_.boundary_count(f));
      lane.unreported += (done - std::exchange(reported, done)) * time / schedule_.time;
      if (lane.unreported < progress_step) return;
      const FloatModeScope scope(callers_mode_);
      progress_.advance(std::exchange(lane.unreported, 0));
    };
    const Outcome outcome = progress_.front_times() ? factor_timed(f, lane.worker, report)
                                                    : lane.worker.factor(f, report);
    if (outcome == Outcome::complete) {
      report(1);
      return true;
    }
    const std::lock_guard guard(lock_);
    if (f < first_failed_) {
      first_failed_ = f;
      failure_.outcome = outcome;
      failure_.failed_column =
          outcome == Outcome::not_positive ? lane.worker.summary().failed_column : none;
      failure_.failed_pivot = lane.worker.summary().failed_pivot;
    }
    return false;
  }

  Outcome factor_timed(Index f, Worker<T>& worker, Callback<double> stepped) {
    const Stopwatch watch;
    const Outcome outcome = worker.factor(f, stepped);
    const StoredFront<T>& front = job_.fronts[f];
    progress_.front_times()->fronts[f] = {front.size, front.eliminated, f, watch.seconds()};
    return outcome;
  }

  void merge(const FactorSummary& part) {
    const std::lock_guard guard(lock_);
    total_.negative_count += part.negative_count;
    total_.two_by_two_count += part.two_by_two_count;
    total_.perturbed_count += part.perturbed_count;
    total_.delayed_count += part.delayed_count;
    total_.smallest_pivot = std::min(total_.smallest_pivot, part.smallest_pivot);
    total_.largest_pivot = std::max(total_.largest_pivot, part.largest_pivot);
    total_.null_pivots.insert(total_.null_pivots.end(), part.null_pivots.begin(),
                              part.null_pivots.end());
  }

  const Job<T>& job_;
  const AssemblyTree& tree_;
  const Schedule& schedule_;
  Progress& progress_;
  FloatMode callers_mode_ = FloatMode::current();
  Array<Index> children_done_;
  std::atomic<Index> next_task_ = 0;
  std::atomic<Index> first_failed_ = std::numeric_limits<Index>::max();
  SpinLock lock_;
  FactorSummary total_;
  FactorSummary failure_;
};

}  // namespace

Schedule schedule_factorization(const AssemblyTree& tree, std::span<const Index> roots,
                                int threads) {
  return make_schedule(tree, roots, factor_time, threads);
}

template <class T>
Multifrontal<T>::Multifrontal(std::shared_ptr<Executor> executor, std::shared_ptr<const Plan> plan,
                              Method method, std::span<const Index> roots,
                              InstructionSet instructions)
    : plan_(std::move(plan)),
      method_(method),
      kernels_(kernels_for<T>(instructions)),
      schedule_(schedule_factorization(plan_->tree, roots, executor->context().threads())),
      footprint_(plan_footprint(plan_->tree, schedule_, method, sizeof(T))),
      heap_(executor, footprint_.heap_bytes),
      fronts_(std::move(executor), plan_->tree.front_count()) {}

template <class T>
FactorSummary Multifrontal<T>::factor(const ScaledValues<T>& a, const Pivoting& pivoting,
                                      Progress& progress) {
  heap_.reset();
  if (schedule_.fronts.empty()) return {};
  Job<T> job{*plan_, method_, kernels_, a.values, {}, pivoting, heap_, fronts_.data()};
  Walk<T> walk(job, schedule_, progress);
  with_threads(schedule_.threads, [&] {
    job.scales[0] = by_position(a.row_scale, plan_->row_order, heap_);
    if (method_ == Method::lu)
      job.scales[1] = by_position(a.column_scale, plan_->column_order, heap_);
    const Index lanes = std::min({schedule_.threads, thread_count(), schedule_.stage(0).size()});
    parallel_branches(lanes, [&](Offset) { walk.work(footprint_.refill_bytes); });
  });
  FactorSummary summary = std::move(walk).summary();
  if (summary.outcome == Outcome::complete) progress.advance(1);
  return summary;
}

#define FROND_INSTANTIATE(T) template class Multifrontal<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
