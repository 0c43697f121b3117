#include "numeric/scalar/lu.hpp"

#include <bit>

#include "core/float_mode.hpp"
#include "numeric/dense/vectorized.hpp"
#include "numeric/determinant.hpp"

namespace frond::detail::host {
namespace {

Offset frontless_couplings(const BlockPlan& plan) {
  return plan.frontal.empty() ? plan.coupling_nnz
                              : std::min<Offset>(plan.coupling_nnz, 4 * plan.scalar.pivots);
}

}  // namespace

template <class T>
ScalarLu<T>::ScalarLu(const std::shared_ptr<Executor>& executor, const Pattern& by_row,
                      const BlockPlan& plan)
    : pattern_(by_row),
      plan_(plan),
      step_count_(static_cast<Index>(plan.scalar.pivots + plan.frontal.size())),
      rows_(to_fill<Index>(executor, step_count_)),
      columns_(to_fill<Index>(executor, step_count_)),
      step_of_(to_fill<Index>(executor, plan.n())),
      inverses_(to_fill<T>(executor, step_count_)),
      lower_(executor, step_count_, plan.scalar.lower + frontless_couplings(plan)),
      upper_(executor, step_count_, plan.scalar.upper),
      work_(to_fill<T>(executor, plan.n())) {
  // The blocks may fill less than was planned.
  if (plan.frontal.empty()) lower_.expect(plan.coupling_nnz);
  Index step = 0;
  for (std::size_t run = 0; run <= plan.frontal.size(); ++run, ++step) {
    runs_.push_back(stretches_.size());
    const Range blocks = plan.run_before(run);
    Index begin = step;
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      const Index size = plan.positions(block).size();
      if (size > 1) stretches_.push_back({std::exchange(begin, step + size), {step, step + size}});
      step += size;
    }
    if (begin < step) stretches_.push_back({begin, {step, step}});
  }
  runs_.push_back(stretches_.size());
}

template <class T>
void ScalarLu<T>::restore_planned_order() {
  Index step = 0;
  for (std::size_t run = 0; run <= plan_.frontal.size(); ++run, ++step) {
    const Range blocks = plan_.run_before(run);
    for (Index k = plan_.first[blocks.begin]; k < plan_.first[blocks.end]; ++k, ++step) {
      rows_.data()[step] = plan_.row_order[k];
      columns_.data()[step] = plan_.column_order[k];
      step_of_.data()[plan_.column_order[k]] = step;
    }
    if (run == plan_.frontal.size()) break;
    const Range frontal = plan_.positions(blocks.end);
    for (Index k = frontal.begin; k < frontal.end; ++k)
      step_of_.data()[plan_.column_order[k]] = step;
    inverses_.data()[step] = T{};
  }
}

template <class T>
bool ScalarLu<T>::is_finite_throughout() const {
  bool finite = false;
  vectorized([&] {
    finite = all_finite(lower_.values(), lower_.offsets()[step_count_]) &&
             all_finite(upper_.values(), upper_.offsets()[step_count_]) &&
             all_finite(inverses_.data(), step_count_);
  });
  return finite;
}

// One elimination on the pivots and the pattern of the last search.
template <class T>
class ScalarLu<T>::Reuse {
 public:
  Reuse(ScalarLu& lu, const ScaledValues<T>& a) : lu_(lu), a_(a) {}

  // A singleton's row of L is its row of the matrix, without the pivot.
  void take_singletons(Range steps) {
    const auto [values, row_scale, column_scale] = a_;
    const RowsView<T> lower(lu_.lower_);
    const Index* offsets = lu_.pattern_.offsets.data();
    const Index* entries = lu_.pattern_.columns.data();
    Extremes<R> sizes;
    Index next = lower.offsets[steps.begin];
    for (Index k = steps.begin; k < steps.end; ++k) {
      const Index row = lu_.rows_.data()[k];
      const Index column = lu_.columns_.data()[k];
      const R scale = row_scale[row];
      Index own = offsets[row];
      // The columns ascend, so the pivot is passed over by a shift of one.
      for (Index e = own, last = offsets[row + 1] - 1; e < last; ++e) {
        const Index before = entries[e] < column ? 1 : 0;
        own += before;
        lower.values[next] = values[e + 1 - before] * scale * column_scale[lower.columns[next]];
        ++next;
      }
      const T pivot = values[own] * scale * column_scale[column];
      lu_.inverses_.data()[k] = T{1} / pivot;
      sizes.note(size_of(pivot));
    }
    lines.note(sizes);
    pivots.note(sizes);
  }

  // Returns false as soon as an entry of U is above 1 / `share`. It leaves w zero, as it was.
  template <bool Coupled>
  [[gnu::flatten, gnu::noinline]] bool take_block(Range block, R share) {
    using Bits = std::conditional_t<is_single<T>, std::uint32_t, std::uint64_t>;  // of a size
    const T* values = a_.values;
    const R* column_scale = a_.column_scale;
    const RowsView<T> lower(lu_.lower_);
    const RowsView<T> upper(lu_.upper_);
    const Index* offsets = lu_.pattern_.offsets.data();
    const Index* step_of = lu_.step_of_.data();
    T* w = lu_.work_.data();
    // The row of U that an entry of L multiplies. A coupling has none.
    const auto source_of = [&](Offset e) {
      const Index j = lower.columns[e];
      const Range row = upper.row(step_of[j]);
      return std::pair(j, Range{row.begin, Coupled && step_of[j] < block.begin ? 0 : row.end});
    };
    const auto row_of = [&](Index k) {
      const Index row = lu_.rows_.data()[k];
      return std::pair(a_.row_scale[row], Range{offsets[row], offsets[row + 1]});
    };
    Extremes<R> row_sizes;
    Extremes<R> pivot_sizes;
    R largest = largest_in_u;
    auto next_row = row_of(block.begin);
    for (Index k = block.begin; k < block.end && largest * share <= 1; ++k) {
      const auto own = std::exchange(next_row, row_of(std::min(k + 1, block.end - 1)));
      const Range in_l = lower.row(k);
      const Range in_u = upper.row(k);
      const Index column = lu_.columns_.data()[k];
      Bits row_size = 0;
      for_each_ahead(own.second, lu_.pattern_.columns.data(), [&](Offset e, Offset j) {
        const T value = w[j] = values[e] * own.first * column_scale[j];
        const Bits coupling = Coupled && step_of[j] < block.begin ? 1 : 0;
        row_size = std::max(row_size, std::bit_cast<Bits>(size_of(value)) & (coupling - 1));
      });
      row_sizes.note(std::bit_cast<R>(row_size));
      for_each_ahead(in_l, source_of, [&](Offset e, std::pair<Index, Range> source) {
        upper.eliminate(lower.values[e] = std::exchange(w[source.first], T{}), source.second, w);
      });
      const T pivot = std::exchange(w[column], T{});
      const T inverse = lu_.inverses_.data()[k] = T{1} / pivot;
      pivot_sizes.note(size_of(pivot));
      R rest = 0;
      for_each_ahead(in_u, upper.columns, [&](Offset e, Offset j) {
        rest = std::max(rest, size_of(upper.values[e] = std::exchange(w[j], T{}) * inverse));
      });
      largest = std::max(largest, rest);
    }
    lines.note(row_sizes);
    pivots.note(pivot_sizes);
    largest_in_u = largest;
    return largest * share <= 1;
  }

  Extremes<R> lines;  // the largest entries of the matrix's rows, within their blocks
  Extremes<R> pivots;
  R largest_in_u = 0;

 private:
  ScalarLu& lu_;
  const ScaledValues<T>& a_;
};

template <class T>
std::optional<FactorSummary> ScalarLu<T>::refactor(const ScaledValues<T>& a,
                                                   const Pivoting& pivoting, bool old_scales) {
  if (!reusable_) return std::nullopt;
  const FloatModeScope flushing(FloatMode::current().flushing());
  row_scale_ = a.row_scale;
  std::fill_n(work_.data(), work_.size(), T{});
  const auto share = static_cast<R>(pivoting.reuse_threshold());
  Reuse reuse(*this, a);
  const auto take_block = [&](Range block) {
    if (plan_.coupling_nnz > 0) return reuse.template take_block<true>(block, share);
    return reuse.template take_block<false>(block, share);
  };
  for (const auto [begin, block] : stretches_) {
    reuse.take_singletons({begin, block.begin});
    if (block.size() > 0 && !take_block(block)) {
      reusable_ = !reuse.lines.near_one();  // under new scales
      return std::nullopt;
    }
  }
  const bool holds =
      reuse.pivots.least > std::max(pivoting.null_tolerance, pivoting.perturbation) &&
      is_finite(reuse.pivots.most) && (!old_scales || reuse.lines.near_one()) &&
      is_finite_throughout();
  if (!holds) return std::nullopt;
  FactorSummary summary = found_;
  summary.smallest_pivot = reuse.pivots.least;
  summary.largest_pivot = reuse.pivots.most;
  summary.note_multiplier(reuse.largest_in_u, pivoting);
  return summary;
}

template <class T>
template <int Width>
void ScalarLu<T>::solve(std::size_t run, ColumnGroup<const T, Width> b, Lanes<T, Width>* w) const {
  const RowsView<T> lower(lower_);
  const RowsView<T> upper(upper_);
  const Index* rows = rows_.data();
  const Index* columns = columns_.data();
  const T* inverses = inverses_.data();
  const R* scale = row_scale_;
  for_lanes<Width>([=, all = stretches(run)] {
    for (const auto [begin, block] : all) {
      for (Index k = begin; k < block.end; ++k) {
        w[columns[k]] =
            times(inverses[k], lower.subtract_from(b.load(rows[k], scale[rows[k]]), k, w));
      }
      for (Index k = block.end - 1; k >= block.begin; --k)
        w[columns[k]] = upper.subtract_in_reverse(w[columns[k]], k, w);
    }
  });
}

template <class T>
template <int Width>
void ScalarLu<T>::solve_transposed(std::size_t run, Lanes<T, Width>* w,
                                   ColumnGroup<T, Width> x) const {
  const RowsView<T> lower(lower_);
  const RowsView<T> upper(upper_);
  const Index* rows = rows_.data();
  const Index* columns = columns_.data();
  const std::span<const Stretch> all = stretches(run);
  for (auto stretch = all.rbegin(); stretch != all.rend(); ++stretch) {
    const auto [begin, block] = *stretch;
    for (Index k = block.begin; k < block.end; ++k) upper.spread(w[columns[k]], upper.row(k), w);
    for (Index k = block.end - 1; k >= begin; --k) {
      const Lanes<T, Width> z = times(inverses_.data()[k], w[columns[k]]);
      lower.spread(z, lower.row(k), w);
      x.store(rows[k], z, row_scale_[rows[k]]);
    }
  }
}

template <class T>
ScaledDeterminant ScalarLu<T>::determinant() const {
  ScaledDeterminant result;
  Array<Index> column_of_row(plan_.n());
  for (Index k = 0; k < plan_.n(); ++k) column_of_row[plan_.row_order[k]] = plan_.column_order[k];
  for (const Stretch& stretch : stretches_) {
    for (Index k = stretch.begin; k < stretch.block.end; ++k) {
      column_of_row[rows_.data()[k]] = columns_.data()[k];
      divide_by_inverse(inverses_.data()[k], result);
    }
  }
  result.phase *= permutation_sign(std::move(column_of_row));
  return result;
}

#define FROND_SOLVES(T, Width)                                                      \
  template void ScalarLu<T>::solve<Width>(std::size_t, ColumnGroup<const T, Width>, \
                                          Lanes<T, Width>*) const;                  \
  template void ScalarLu<T>::solve_transposed<Width>(std::size_t, Lanes<T, Width>*, \
                                                     ColumnGroup<T, Width>) const;
#define FROND_INSTANTIATE(T)  \
  template class ScalarLu<T>; \
  FROND_SOLVES(T, 1) FROND_SOLVES(T, group_width<T>)
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
