#include "numeric/scalar/ldl.hpp"

#include "numeric/determinant.hpp"

namespace frond::detail::host {

template <class T>
ScalarLdl<T>::ScalarLdl(const std::shared_ptr<Executor>& executor, const Pattern& by_row,
                        std::shared_ptr<const BlockPlan> plan, Method method)
    : executor_(executor),
      pattern_(by_row),
      plan_(std::move(plan)),
      method_(method),
      n_(by_row.n()),
      order_(to_fill<Index>(executor, n_)),
      inverses_(to_fill<T>(executor, n_)),
      upper_(executor, n_, plan_->scalar.upper),
      source_ends_(to_fill<Index>(executor, n_)),
      source_list_(executor, plan_->scalar.upper),
      cursors_(to_fill<Index>(executor, n_)),
      work_(to_fill<T>(executor, n_)) {
  upper_.expect(plan_->scalar.upper);
}

template <class T>
FactorSummary ScalarLdl<T>::factor(const ScaledValues<T>& a, const Pivoting& pivoting,
                                   Progress& progress) {
  std::optional<FactorSummary> summary = refactor(a, pivoting, false);
  return summary ? *std::move(summary) : search(a, pivoting, progress);
}

template <class T>
bool ScalarLdl<T>::tally(FactorSummary& summary) const {
  const T* inverses = inverses_.data();
  Extremes<R> sizes;
  Index negative = 0;
  Index k = 0;
  const auto singles_up_to = [&](Index end) {
    for (; k < end; ++k) {
      if (inverses[k] != T{}) sizes.note(size_of(inverses[k]));
      negative += std::real(inverses[k]) < 0 ? 1 : 0;
    }
  };
  for (const Pairing& pairing : pairings_) {
    singles_up_to(pairing.step);
    const R coupling = std::abs(pairing.coupling);
    sizes.note(std::max({size_of(inverses[k]), coupling, size_of(inverses[k + 1])}));
    negative += negative_eigenvalues(std::real(inverses[k]), coupling, std::real(inverses[k + 1]));
    k += 2;
  }
  singles_up_to(n_);
  summary.negative_count = method_ == Method::ldlh ? negative : 0;
  summary.two_by_two_count = static_cast<Index>(pairings_.size());
  summary.smallest_pivot = 1.0 / sizes.most;
  summary.largest_pivot = 1.0 / sizes.least;
  // An entry of U that is not finite has shown in the pivot of its column.
  return all_finite(inverses, n_);
}

// The entries of w in the columns of earlier steps are never read again, so a row of the matrix is
// spread whole.
template <class T>
[[gnu::flatten]] std::optional<FactorSummary> ScalarLdl<T>::refactor(const ScaledValues<T>& a,
                                                                     const Pivoting& pivoting,
                                                                     bool old_scales) {
  if (!reusable_) return std::nullopt;
  const FloatModeScope flushing(FloatMode::current().flushing());
  const R* scale = scale_ = a.row_scale;
  const RowsView<T> upper(upper_);
  const Index* offsets = pattern_.offsets.data();
  const Index* entries = pattern_.columns.data();
  const Index* order = order_.data();
  const Index* sources = source_list_.data();
  const bool definite = method_ == Method::cholesky;
  T* w = work_.data();
  std::fill_n(w, n_, T{});

  Index* cursors = cursors_.data();
  const T* values = a.values;
  const Method method = method_;

  Extremes<R> lines;
  struct Own {
    Index row;
    Range entries;
  };
  const auto row_of = [&](Index k) {
    return Own{order[k], {offsets[order[k]], offsets[order[k] + 1]}};
  };
  struct Use {
    Index source;
    Range entries;  // from the one in the present column on
  };
  const auto use_of = [&](Offset e) {
    const Index step = sources[e] ^ sources[e] >> 31;
    return Use{sources[e], {cursors[step], upper.offsets[step + 1]}};
  };
  Own next_row = row_of(0);
  Range uses{0, 0};
  // Leaves row k of the Schur complement in U, but for its pivots. Returns its diagonal entry, and
  // the largest size of the others.
  const auto form_row = [&](Index k) {
    const Own own = std::exchange(next_row, row_of(std::min(k + 1, n_ - 1)));
    const Range in_u = upper.row(k);
    uses = {uses.end, source_ends_.data()[k]};
    const R row_scale = scale[own.row];
    R size = 0;
    for_each_ahead(own.entries, entries, [&](Offset e, Offset j) {
      size = std::max(size, size_of(w[j] = values[e] * row_scale * scale[j]));
    });
    T diagonal = w[own.row];
    lines.note(definite ? size_of(diagonal) : size);
    for_each_ahead(uses, use_of, [&](Offset /*e*/, Use use) {
      const Index at = use.entries.begin++;
      T* first = upper.values;
      if (use.source >= 0) {
        cursors[use.source] = at + 1;
        const T u = divided(use.source, first[at]);
        diagonal -= std::exchange(first[at], u) * mirror(method, u);
        return upper.eliminate(mirror(method, u), use.entries, w);
      }
      const Index step = ~use.source;
      T* second = first + (upper.offsets[step + 2] - use.entries.end);
      const std::array<T, 2> u = divided(step, first[at], second[at]);
      const T x = mirror(method, u[0]);
      const T y = mirror(method, u[1]);
      cursors[step] = at + 1;
      diagonal -= std::exchange(first[at], u[0]) * x + std::exchange(second[at], u[1]) * y;
      upper.eliminate(x, y, second, use.entries, w);
    });
    size = 0;
    for_each_ahead(in_u, upper.columns, [&](Offset e, Offset j) {
      size = std::max(size, size_of(upper.values[e] = std::exchange(w[j], T{})));
    });
    return std::pair(on_diagonal(diagonal), size);
  };

  const R share = definite ? 0 : std::min(pivoting.reuse_threshold(), highest_symmetric_threshold);
  const auto tolerance = static_cast<R>(std::max(pivoting.null_tolerance, pivoting.perturbation));
  auto pairing = pairings_.begin();
  T first{};
  T above{};
  R first_rest = 0;
  R growth = 0;
  const auto fail = [&] {
    reusable_ = !lines.near_one();  // under new scales
    return std::nullopt;
  };
  for (Index k = 0; k < n_; ++k) {
    const auto [pivot, rest] = form_row(k);
    if (pairing == pairings_.end() || k < pairing->step) {
      const R size = definite ? std::real(pivot) : size_of(pivot);
      if (!(size > tolerance && size >= share * rest && is_finite(size))) return fail();
      take_single(k, pivot);
      growth = std::max(growth, rest * size_of(inverses_.data()[k]));
    } else if (k == pairing->step) {
      first = pivot;
      above = std::exchange(w[order[k + 1]], T{});
      first_rest = rest;
    } else {
      const PairPivot<T> inverse =
          invert_pair(method_, tolerance, first, mirror(method_, above), pivot, first_rest, rest);
      if (!(inverse.growth * share <= 1)) return fail();
      take_pair(static_cast<Index>(pairing++ - pairings_.begin()), inverse);
      growth = std::max(growth, inverse.growth);
    }
  }
  FactorSummary summary = found_;
  if ((old_scales && !lines.near_one()) || !tally(summary)) return std::nullopt;
  if (!definite) summary.note_multiplier(growth, pivoting);
  return summary;
}

template <class T>
std::size_t ScalarLdl<T>::scratch_bytes(Offset rhs_count) const {
  return rhs_count < least_group ? 0 : std::size_t(n_) * sizeof(T) * group_width<T>;
}

template <class T>
template <int Width>
[[gnu::flatten]] void ScalarLdl<T>::solve(ColumnGroup<const T, Width> b, ColumnGroup<T, Width> x,
                                          Lanes<T, Width>* w) const {
  const RowsView<T> upper(upper_);
  const Index* order = order_.data();
  const T* inverses = inverses_.data();
  const bool hermitian = is_hermitian(method_);
  for (Index i = 0; i < n_; ++i) w[i] = b.load(i, scale_[i]);
  Index k = 0;
  const auto singles_up_to = [&](Index end) {
    const auto row_of = [&](Offset step) { return std::pair(order[step], upper.row(step)); };
    for_each_ahead({std::exchange(k, end), end}, row_of,
                   [&](Offset step, std::pair<Index, Range> row) {
                     const Lanes<T, Width> y = w[row.first];
                     w[row.first] = times(inverses[step], y);
                     upper.spread(y, row.second, w, hermitian);
                   });
  };
  for (const auto [step, coupling] : pairings_) {
    singles_up_to(step);
    const Lanes<T, Width> first = w[order[step]];
    const Lanes<T, Width> second = w[order[step + 1]];
    singles_up_to(step + 2);
    for (int c = 0; c < Width; ++c) {
      w[order[step]][c] += mirror(method_, coupling) * second[c];
      w[order[step + 1]][c] += coupling * first[c];
    }
  }
  singles_up_to(n_);
  while (--k >= 0) w[order[k]] = upper.subtract_in_reverse(w[order[k]], k, w);
  for (Index i = 0; i < n_; ++i) x.store(i, w[i], scale_[i]);
}

template <class T>
void ScalarLdl<T>::apply(Operation operation, DenseView<const T> b, DenseView<T> x,
                         std::byte* scratch, Stream /*stream*/) const {
  constexpr int width = group_width<T>;
  const bool conjugated =
      operation == (is_hermitian(method_) ? Operation::transpose : Operation::adjoint);
  Offset j = 0;
  for (; b.columns() - j >= least_group; j += width) {
    vectorized([&] {
      solve<width>({b, j, conjugated}, {x, j, conjugated},
                   reinterpret_cast<Lanes<T, width>*>(scratch));
    });
  }
  for (; j < b.columns(); ++j)
    solve<1>({b, j, conjugated}, {x, j, conjugated}, reinterpret_cast<Lanes<T, 1>*>(x.column(j)));
}

template <class T>
ScaledDeterminant ScalarLdl<T>::determinant() const {
  ScaledDeterminant result;
  const T* inverses = inverses_.data();
  auto pairing = pairings_.begin();
  for (Index k = 0; k < n_; ++k) {
    if (pairing == pairings_.end() || k != pairing->step) {
      divide_by_inverse(inverses[k], result);
      continue;
    }
    const T below = pairing++->coupling;
    divide_by_inverse(inverses[k], below, mirror(method_, below), inverses[k + 1], result);
    ++k;
  }
  if (is_hermitian(method_)) result.phase = result.phase.real() < 0 ? -1 : 1;
  return result;
}

#define FROND_INSTANTIATE(T) template class ScalarLdl<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
